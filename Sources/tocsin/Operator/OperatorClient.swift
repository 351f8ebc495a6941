import FoundationEssentials
import TocsinEventLoop
import TocsinHTTP
import TocsinModel
import TocsinUnicode

/// Calls a running cluster with the operator's token or a user's, at the first of its nodes that can answer.
@CoreActor
final class OperatorClient {
    enum Identity {
        case `operator`
        /// `otherwise` tells somebody who has no user's token what to do.
        case user(otherwise: String)
    }

    nonisolated static let help = """
        It calls the nodes in --url or TOCSIN_URL (comma-separated; http://127.0.0.1:7700 by default), with the
        operator's token from TOCSIN_ADMIN_TOKEN, TOCSIN_ADMIN_TOKEN_FILE or TOCSIN_TOKEN.
        """

    /// A test push may take as long as a provider is given to answer.
    static let timeout = Duration.seconds(35)
    nonisolated static let defaultURL = "http://127.0.0.1:7700"
    static let responseByteLimit = 32 << 20

    let http: HTTPClient
    let token: String
    let caFile: String?
    /// The one that answered last comes first.
    private(set) var urls: [String]

    /// `option` is the one that gives the URLs.
    init(arguments: Arguments, option: String = "url", environment: [String: String], as identity: Identity = .operator)
        throws
    {
        let environment = environment.filter { !$0.value.isEmpty }
        var login: (nodes: [String], token: String)?
        if case .user = identity, environment["TOCSIN_TOKEN"] == nil { login = try Home(environment).savedLogin() }
        urls = try (arguments[option] ?? environment["TOCSIN_URL"]).map(Self.urls) ?? login?.nodes ?? [Self.defaultURL]
        token = try login?.token ?? Self.token(of: identity, in: environment).withoutOuterSpaces
        caFile = environment["TOCSIN_CA_FILE"]
        http = try HTTPClient(loop: CoreActor.loop, caFile: caFile)
    }

    /// Reads a list with commas. Each comes back with a scheme, and without a slash at its end.
    static func urls(in list: String) throws -> [String] {
        let urls = list.split(separator: ",").map {
            var url = String($0).withoutOuterSpaces
            while url.hasSuffix("/") { url.removeLast() }
            return url.split(separator: "/").count > 1 && url.contains("://") ? url : "http://" + url
        }
        guard !urls.isEmpty, urls.allSatisfy({ ParsedURL($0) != nil }) else {
            throw CommandError.usage("a node's address must be an http or https URL, such as http://127.0.0.1:7700.")
        }
        return urls
    }

    func json<Reply: Decodable>(_ method: String, _ path: String, at url: String? = nil) async throws -> Reply {
        try JSON.decode(Reply.self, from: try await send(method, path, at: url))
    }

    func json<Reply: Decodable>(_ method: String, _ path: String, body: some Encodable) async throws -> Reply {
        try JSON.decode(Reply.self, from: try await send(method, path, body: JSON.encode(body)))
    }

    /// All the pages of a list.
    func items<Item: Decodable>(at path: String) async throws -> [Item] {
        var (items, query) = ([Item](), "")
        while true {
            let page: Page<Item> = try await json("GET", path + "?limit=1000" + query)
            items += page.items
            guard let next = page.next else { return items }
            query = "&page=" + next.percentEncoded()
        }
    }

    /// Throws a `Problem` when a node refuses, and a `CommandError` when none answers.
    func send(_ method: String, _ path: String, body: [UInt8] = [], at only: String? = nil) async throws -> [UInt8] {
        var failures: [String] = []
        for (index, url) in urls.enumerated() where only ?? url == url {
            let request = OutgoingRequest(
                method: method, url: url + path, headers: [("Authorization", "Bearer \(token)")], body: body,
                timeout: Self.timeout, responseByteLimit: Self.responseByteLimit)
            let response: OutgoingResponse
            do {
                response = try await http.send(request)
            } catch {
                failures.append(error.description)
                continue
            }
            guard response.status != 200 else {
                urls.swapAt(0, index)
                return response.body
            }
            let problem = Problem(answer: response)
            guard response.status >= 500 else { throw problem }
            failures.append(problem.description)
        }
        throw CommandError("no node could answer: \(failures.joined(separator: "; "))", status: .unreachable)
    }

    static func token(of identity: Identity, in environment: [String: String]) throws -> String {
        if case .user(let otherwise) = identity {
            guard let token = environment["TOCSIN_TOKEN"] else {
                throw CommandError(
                    "this needs \"tocsin login\", or a user's token in TOCSIN_TOKEN. \(otherwise)",
                    status: .unauthorized)
            }
            return token
        }
        if let token = environment["TOCSIN_ADMIN_TOKEN"] { return token }
        if let path = environment["TOCSIN_ADMIN_TOKEN_FILE"] {
            guard let data = FileManager.default.contents(atPath: path) else {
                throw CommandError("cannot read \(path), which TOCSIN_ADMIN_TOKEN_FILE names.")
            }
            return String(decoding: data, as: UTF8.self)
        }
        guard let token = environment["TOCSIN_TOKEN"] else {
            throw CommandError(
                "this needs the operator's token. Set TOCSIN_ADMIN_TOKEN, or set TOCSIN_ADMIN_TOKEN_FILE to the "
                    + "file admin-token in a node's data folder.")
        }
        return token
    }
}

extension Problem {
    init(answer response: OutgoingResponse) {
        self =
            (try? JSON.decode(Problem.self, from: response.body))
            ?? Problem(status: response.status, code: "unexpected", detail: "That is no Tocsin node's answer.")
    }
}
