/// The bytes of a request, prepared before the clock starts. A sender puts its own part between the head and the body.
struct Request {
    private static let filler = "disk usage on db-01 is above the limit, and the nightly backup has not finished; "

    private(set) var head: [UInt8]
    var body: [UInt8]
    private var markerOffset = 0

    init(_ method: String, _ path: String, token: String?, body: String = "") {
        let credential = token.map { "Authorization: Bearer \($0)\r\n" } ?? ""
        let length = method == "GET" ? "" : "Content-Length: \(body.utf8.count)\r\n"
        head = Array("\(method) \(path) HTTP/1.1\r\n\(credential)\(length)".utf8)
        self.body = Array(body.utf8)
    }

    /// Returns a publish for each topic. All of them share the storage of one body.
    static func publishes(to topics: [BenchAccounts.Topic], api: Plan.API, byteCount: Int) -> [Request] {
        let text = String(String(repeating: filler, count: byteCount / filler.count + 1).prefix(byteCount - 1)) + "."
        let opening = api == .native ? #"{"body":""# : ""
        let closing = api == .native ? #""}"# : ""
        let body = opening + text + closing
        let shared = Array(body.utf8)
        return topics.map { topic in
            let path = api == .native ? "/api/v1/topics/\(topic.name)/messages" : "/\(topic.name)"
            var request = Request("POST", path, token: topic.token, body: body)
            if api == .nats { request.head = Array("PUB bench.\(topic.name) ".utf8) }
            request.body = shared
            request.markerOffset = opening.utf8.count
            return request
        }
    }

    /// A notice with Alertmanager's headers. The marker goes where the body has a tilde.
    static func alertmanager(_ body: String, to topic: BenchAccounts.Topic) -> Request {
        var request = Request("POST", "/hooks/alertmanager/\(topic.name)", token: topic.token, body: body)
        request.head += "User-Agent: Alertmanager/0.25.0\r\nContent-Type: application/json\r\n".utf8
        request.markerOffset = request.body.firstIndex(of: Marker.mark) ?? 0
        return request
    }

    /// A stream of one topic, which the native API leaves to the token.
    static func stream(of topic: String, api: Plan.API, token: String?) -> Request {
        let path =
            switch api {
            case .ntfy: "/\(topic)/json"
            case .nchan: "/\(topic)/raw"
            case .native, .nats: "/api/v1/stream"
            }
        return Request("GET", path, token: token)
    }

    /// A write of line protocol in milliseconds, after a comment for the marker.
    static func metrics(_ lines: String, token: String?) -> Request {
        let comment = "#" + String(repeating: " ", count: Marker.byteCount) + "\n"
        var request = Request("POST", "/api/v2/write?bucket=bench&precision=ms", token: token, body: comment + lines)
        request.markerOffset = 1
        return request
    }

    func bytes(around middle: [UInt8], marker: Marker? = nil) -> [UInt8] {
        var bytes: [UInt8] = []
        bytes.reserveCapacity(head.count + middle.count + body.count)
        bytes += head
        bytes += middle
        bytes += body
        marker?.write(into: &bytes, at: head.count + middle.count + markerOffset)
        return bytes
    }
}
