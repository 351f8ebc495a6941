import TocsinCrypto
import TocsinEventLoop
import TocsinNghttp2

/// Posts to one server over one multiplexed connection, which it opens when there is need and then keeps.
///
/// A request is sent again only when the server has said that it did not act on it.
@CoreActor
package final class HTTP2Client {
    package struct Answer: Sendable {
        package let response: HTTP2Session.Response
        package let connection: ConnectionNumber
    }

    private let server: HostPort
    private let context: ClientTLSContext
    private let authorization: (ConnectionNumber) throws -> String
    private let commonFields: [HeaderField]
    private let dialTimer = LoopTimer(loop: CoreActor.loop)
    private let ticker = LoopTimer(loop: CoreActor.loop)

    private var waiting: [Exchange] = []
    /// The one that takes new requests. Earlier ones live on by themselves until their last answers.
    private var connection: HTTP2Connection?
    private var connectionCount = 0
    private var unansweredConnectionCount = 0
    private var mayDial = true
    private var isPumpScheduled = false

    /// - Parameters:
    ///   - context: Must offer the protocol `h2`.
    ///   - headers: Go with every request.
    ///   - authorization: Gives that header for the requests that are about to leave on a connection.
    package init(
        server: HostPort, context: ClientTLSContext, headers: [HeaderField],
        authorization: @escaping (ConnectionNumber) throws -> String
    ) {
        self.server = server
        self.context = context
        self.authorization = authorization
        let authority = server.port == 443 ? String(server.description.dropLast(":443".count)) : server.description
        commonFields =
            [HeaderField(":method", "POST"), HeaderField(":scheme", "https"), HeaderField(":authority", authority)]
            + headers
        ticker.start(after: HTTP2Limits.tickInterval, repeating: HTTP2Limits.tickInterval) { self.failOverdue() }
    }

    /// Returns within a second of `deadline`, which is on `SystemClock.monotonic`.
    package func send(_ request: HTTP2Request, deadline: Duration) async throws(HTTP2Error) -> Answer {
        guard waiting.count < HTTP2Limits.waitingRequests else { throw .failed("too many requests are waiting") }
        return try await withCheckedContinuation {
            waiting.append(Exchange(request: request, deadline: deadline, caller: $0))
            schedulePump()
        }.get()
    }

    /// Sees to it that no more requests leave on that connection.
    package func replace(_ number: ConnectionNumber) {
        guard let connection, connection.number == number else { return }
        connection.retire(because: .failed("the connection was replaced"))
        connection.flush()
    }

    /// Fails the requests that have not left yet.
    package func withdrawWaiting() {
        failWaiting(.withdrawn)
    }

    /// All the requests of one turn share their TLS records and one system call.
    private func schedulePump() {
        guard !isPumpScheduled, !waiting.isEmpty else { return }
        isPumpScheduled = true
        CoreActor.loop.atEndOfTurn {
            self.isPumpScheduled = false
            do { try self.pump() } catch { self.failWaiting(.failed("\(error)")) }
        }
    }

    private func pump() throws {
        guard !waiting.isEmpty else { return }
        guard let connection else { return try dial() }
        guard connection.hasRoom else { return }
        let credential = HeaderField("authorization", try authorization(connection.number), isIndexed: false)
        let common = HeaderBlock(commonFields + [credential])
        var count = 0
        while count < waiting.count, connection.hasRoom {
            connection.begin(waiting[count], commonHeaders: common)
            count += 1
        }
        waiting.removeFirst(count)
        connection.flush()
    }

    private func dial() throws {
        guard mayDial else { return }
        connectionCount += 1
        connection = try HTTP2Connection(to: server, context: context, number: ConnectionNumber(connectionCount)) {
            self.handle($1, of: $0)
        }
        mayDial = false
        dialTimer.start(after: HTTP2Limits.dialInterval) {
            self.mayDial = true
            self.schedulePump()
        }
    }

    private func handle(_ event: HTTP2Connection.Event, of source: HTTP2Connection) {
        switch event {
        case .progressed:
            break
        case .refused(let exchange):
            exchange.refusalCount += 1
            guard exchange.refusalCount <= HTTP2Limits.resends else {
                return exchange.fail(.failed("the server refused the request \(exchange.refusalCount) times"))
            }
            waiting.insert(exchange, at: waiting.firstIndex { $0.deadline > exchange.deadline } ?? waiting.endIndex)
        case .stoppedTakingRequests(let error):
            connection = nil
            unansweredConnectionCount = source.hasAnswered ? 0 : unansweredConnectionCount + 1
            if !source.hasOpened || unansweredConnectionCount >= HTTP2Limits.unansweredConnections {
                // This waits for the end of the turn, so that the requests that a GOAWAY refuses fail too.
                CoreActor.loop.atEndOfTurn { self.failWaiting(error) }
                return
            }
        }
        schedulePump()
    }

    private func failOverdue() {
        let earliest = SystemClock.monotonic + HTTP2Limits.answerReserve
        let reason = connection?.hasOpened == true ? "the server has no stream free" : "connecting takes too long"
        for exchange in waiting where exchange.deadline < earliest { exchange.fail(.failed(reason)) }
        waiting.removeAll { $0.deadline < earliest }
    }

    private func failWaiting(_ error: HTTP2Error) {
        for exchange in waiting { exchange.fail(error) }
        waiting = []
    }
}
