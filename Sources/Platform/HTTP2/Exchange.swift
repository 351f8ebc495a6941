import TocsinNghttp2

/// A POST to the client's server.
package struct HTTP2Request: Sendable {
    let path: String
    let headers: HeaderBlock
    let body: [UInt8]

    package init(path: String, headers: HeaderBlock, body: [UInt8]) {
        self.path = path
        self.headers = headers
        self.body = body
    }
}

/// Tells one client's connections apart.
package struct ConnectionNumber: Hashable, Sendable {
    let rawValue: Int

    package init(_ rawValue: Int) { self.rawValue = rawValue }
}

/// Why a request has no answer.
package enum HTTP2Error: Error, Equatable, CustomStringConvertible {
    /// The server keeps ending its connections without taking requests.
    case turnedAway(debugData: [UInt8])
    /// `withdrawWaiting()` took it back.
    case withdrawn
    case failed(String)

    package var description: String {
        switch self {
        case .turnedAway: "the server ends its connections without taking requests"
        case .withdrawn: "the request was withdrawn before it was sent"
        case .failed(let reason): reason
        }
    }
}

/// A request, and the caller who waits for its answer. It is in the client's queue or on one connection.
final class Exchange {
    typealias Caller = CheckedContinuation<Result<HTTP2Client.Answer, HTTP2Error>, Never>

    let request: HTTP2Request
    /// When the caller stops waiting, by `SystemClock.monotonic`.
    let deadline: Duration
    let caller: Caller
    var refusalCount = 0

    init(request: HTTP2Request, deadline: Duration, caller: Caller) {
        self.request = request
        self.deadline = deadline
        self.caller = caller
    }

    func fail(_ error: HTTP2Error) {
        caller.resume(returning: .failure(error))
    }
}

/// The bounds on a client's queue and on its waits.
enum HTTP2Limits {
    /// Requests that wait for a stream. More fail at once.
    static let waitingRequests = 2048
    /// A request that has less time left than this is not begun: its answer could be missed, and it would be repeated.
    static let answerReserve = Duration.seconds(20)
    /// How often one request is sent again after the server has refused its stream.
    static let resends = 5
    /// After this many connections in a row have ended without an answer, the requests that wait fail.
    static let unansweredConnections = 2
    /// The least time between two connections, so that a server in trouble does not get a handshake for each request.
    static let dialInterval = Duration.milliseconds(200)
    /// How long each of the server's addresses is tried.
    static let connectTimeout = Duration.seconds(3)
    /// A server that leaves more than this unread loses its connection.
    static let unsentBytes = 16 << 20

    /// Deadlines are checked this often. Silence is counted in ticks, so a stall of this process does not count.
    static let tickInterval = Duration.seconds(1)
    /// How long the lookup, the dials, the handshake and the server's settings may take together.
    static let openingTicks = 10
    /// Silence before a PING, while an answer is due and otherwise.
    static let busyTicksBeforePing = 2
    static let idleTicksBeforePing = 300
    /// Silence after a PING before the connection counts as dead.
    static let ticksAfterPing = 5
}
