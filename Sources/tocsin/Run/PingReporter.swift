import TocsinEventLoop
import TocsinHTTP
import TocsinModel

/// Sends a check's pings to the first node that takes them.
@CoreActor
final class PingReporter {
    static let timeout = Duration.seconds(5)
    static let pause = Duration.milliseconds(500)
    /// No further round begins after this long, so that a job's caller is not kept waiting.
    static let patience = Duration.seconds(8)

    private let http: HTTPClient
    private var headers: [(String, String)] = []
    private var fixedQuery = ""
    /// A signal is added to each. The one that answered last comes first.
    private var urls: [String]

    init(check: String, environment: [String: String]) throws {
        http = try HTTPClient(
            loop: CoreActor.loop, caFile: environment["TOCSIN_CA_FILE"].flatMap { $0.isEmpty ? nil : $0 })
        guard check.contains("://") else {
            let client = try OperatorClient(
                arguments: Arguments([]), environment: environment,
                as: .user(otherwise: "Or give the check's ping URL."))
            let parts = check.split(separator: "/", maxSplits: 1).map { String($0).percentEncoded() }
            guard let name = parts.last else { throw CommandError("the check has no name.") }
            urls = client.urls.map { "\($0)/api/v1/checks/\(name)" }
            headers = [("Authorization", "Bearer \(client.token)")]
            if parts.count == 2 { fixedQuery = "&topic=\(parts[0])" }
            return
        }
        guard ParsedURL(check) != nil, !check.contains("?") else {
            throw CommandError("a ping URL must be an http or https URL without a query.")
        }
        urls = [check.hasSuffix("/") ? String(check.dropLast()) : check]
        let segments = check.split(separator: "/").suffix(2)
        if segments.first == "ping", let others = environment["TOCSIN_URL"], !others.isEmpty {
            urls += try OperatorClient.urls(in: others).map { "\($0)/\(segments.joined(separator: "/"))" }.filter {
                $0 != urls[0]
            }
        }
    }

    /// Goes through the nodes up to `rounds` times.
    func send(_ signal: String, query: String, body: [UInt8] = [], rounds: Int) async throws {
        let deadline = SystemClock.monotonic + Self.patience
        var failures: [String] = []
        for round in 0..<rounds where SystemClock.monotonic < deadline {
            if round > 0 { await CoreActor.loop.sleep(for: Self.pause) }
            failures = []
            for (index, url) in urls.enumerated() {
                guard let failure = try await post(body, to: "\(url)/\(signal)?\(query)\(fixedQuery)") else {
                    return urls.swapAt(0, index)
                }
                failures.append(failure)
            }
        }
        throw CommandError("no node could answer: \(failures.joined(separator: "; "))")
    }

    /// Returns why another node is worth trying, and throws when none is.
    private func post(_ body: [UInt8], to url: String) async throws -> String? {
        let reply: OutgoingResponse
        do {
            reply = try await http.send(
                OutgoingRequest(method: "POST", url: url, headers: headers, body: body, timeout: Self.timeout))
        } catch {
            return error.description
        }
        guard reply.status != 200 else { return nil }
        let problem = Problem(answer: reply)
        guard reply.status >= 500 || reply.status == 429 else { throw problem }
        return problem.description
    }
}
