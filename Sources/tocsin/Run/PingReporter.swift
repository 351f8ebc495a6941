import TocsinEventLoop
import TocsinHTTP
import TocsinModel

/// Sends a check's pings to the first node that takes them.
@CoreActor
struct PingReporter {
    private static let requestTimeout = Duration.seconds(5)
    private static let pauseBetweenRounds = Duration.milliseconds(500)
    /// No further round begins after this long, so that a job's caller is not kept waiting.
    private static let retryTime = Duration.seconds(8)

    private let client: NodeClient
    /// What stands between one of the client's URLs and the signal.
    private let path: String
    private let topicQuery: String

    /// `check` is a ping URL, `NAME` or `TOPIC/NAME`.
    init(check: String, _ call: Invocation) throws {
        if check.contains("://") {
            client = try NodeClient(urls: Self.pingURLs(check, call), token: nil, caFile: call.caFile)
            path = ""
            topicQuery = ""
        } else {
            client = try NodeClient(call, as: .user(advice: "Or give the check's ping URL."))
            let parts = check.split(separator: "/", maxSplits: 1).map { String($0).percentEncoded() }
            guard let name = parts.last else { throw CommandError.usage("the check has no name.") }
            path = "/api/v1/checks/\(name)"
            topicQuery = parts.count == 2 ? "&topic=\(parts[0])" : ""
        }
        client.timeout = Self.requestTimeout
        client.skipsBusyNodes = true
    }

    /// Goes through the nodes up to `rounds` times. A refusal is thrown at once.
    func send(_ signal: String, query: String, body: [UInt8] = [], rounds: Int) async throws {
        let deadline = SystemClock.monotonic + Self.retryTime
        for round in 1...rounds {
            do {
                try await client.send("POST", "\(path)/\(signal)?\(query)\(topicQuery)", body: body)
                return
            } catch is CommandError where round < rounds && SystemClock.monotonic < deadline {
                await CoreActor.loop.sleep(for: Self.pauseBetweenRounds)
            }
        }
    }

    /// The given URL, and then the same ping at each node in `TOCSIN_URL`.
    private static func pingURLs(_ text: String, _ call: Invocation) throws -> [String] {
        guard ParsedURL(text) != nil, !text.contains("?") else {
            throw CommandError.usage("a ping URL must be an http or https URL without a query.")
        }
        let url = text.hasSuffix("/") ? String(text.dropLast()) : text
        let segments = url.split(separator: "/").suffix(2)
        guard segments.first == "ping", let nodes = try call.givenNodes() else { return [url] }
        let others = nodes.map { "\($0)/\(segments.joined(separator: "/"))" }
        return [url] + others.filter { $0 != url }
    }
}
