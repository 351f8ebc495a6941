import TocsinCrypto
import TocsinEventLoop
import TocsinLog
import TocsinReplication

/// Turns connections into at most one link for each peer, whichever side dialled.
@CoreActor
final class PeerLinks {

    static let handshakeTimeout = Duration.seconds(3)
    static let silenceLimit = Duration.seconds(5)
    /// A link that was heard this recently is not given up for a new process under the same name.
    static let recentlyHeardPeriod = Duration.milliseconds(1200)
    /// Refusals that go on this long cannot be about this node's own last process.
    static let nameRefusalPatience = Duration.seconds(3)

    private struct Link {
        let connection: PeerConnection
        let incarnation: UInt64
        /// Of two connections between the same processes, both ends keep the greater.
        let precedence: (Int, Int64)
    }

    var onEvent: (PeerEvent) -> Void = { _ in }

    private let name: NodeName
    private let incarnation: UInt64
    private let versions: ClosedRange<Int64>
    private let unidentifiedLimit: Int
    private let tls: PeerTLSContext
    private let logger: Logger
    private let startedAt = SystemClock.monotonic
    private var links: [NodeName: Link] = [:]
    private var unidentified: [PeerConnection] = []
    private var serial: Int64 = 0
    private var sweptAt = SystemClock.monotonic
    private var nameRefusals: (first: Duration, last: Duration)?
    private var faultLog = RepeatFilter()

    init(
        name: NodeName, incarnation: UInt64, versions: ClosedRange<Int64>, unidentifiedLimit: Int, tls: PeerTLSContext,
        logger: Logger
    ) {
        self.unidentifiedLimit = unidentifiedLimit
        self.versions = versions
        self.name = name
        self.incarnation = incarnation
        self.tls = tls
        self.logger = logger
    }

    func isLinked(_ peer: NodeName) -> Bool { links[peer] != nil }
    func connection(to peer: NodeName) -> PeerConnection? { links[peer]?.connection }

    /// Shakes hands on a new socket. `met` gets the name at the other end, which may be this node's own, or nil.
    func adopt(_ socket: TCPConnection, isOutgoing: Bool, met: @escaping (NodeName?) -> Void = { _ in }) {
        guard let connection = try? PeerConnection(socket: socket, tls: tls, isOutgoing: isOutgoing) else {
            socket.close()
            return met(nil)
        }
        if unidentified.count >= unidentifiedLimit { unidentified.first?.end(.closed) }
        unidentified.append(connection)
        serial += 1
        let serial = serial
        connection.onSecured = { if isOutgoing { connection.send(.hello(self.hello(serial: serial))) } }
        connection.onEnd = { ending in
            self.unidentified.removeAll { $0 === connection }
            self.report(ending, of: connection)
            met(nil)
        }
        connection.onFrame = { frame in
            self.unidentified.removeAll { $0 === connection }
            met(self.greeted(by: frame, on: connection))
        }
        connection.start()
    }

    /// Closes connections that have been silent too long. Time in which this node was stalled does not count.
    func sweep() {
        let now = SystemClock.monotonic
        let stall = now - sweptAt > .seconds(1) ? now - sweptAt : .zero
        sweptAt = now
        let limits =
            unidentified.map { ($0, Self.handshakeTimeout) } + links.values.map { ($0.connection, Self.silenceLimit) }
        for (connection, limit) in limits {
            connection.heardAt = min(now, connection.heardAt + stall)
            if now - connection.heardAt > limit { connection.end(.closed) }
        }
    }

    func closeAll() {
        for connection in unidentified + links.values.map(\.connection) { connection.close(afterSending: true) }
        unidentified = []
        links = [:]
    }

    private func hello(serial: Int64) -> Hello {
        Hello(
            versions: versions, node: name, incarnation: incarnation, uptime: SystemClock.monotonic - startedAt,
            serial: serial)
    }

    /// Handles a connection's first frame, and returns who is there.
    private func greeted(by frame: PeerFrame, on connection: PeerConnection) -> NodeName? {
        guard case .hello(let theirs) = frame else {
            if case .refusal(let refusal) = frame { refused(refusal, on: connection) }
            connection.close()
            return nil
        }
        if let refusal = reasonToRefuse(to: theirs, on: connection) {
            connection.send(.refusal(refusal))
            connection.close(afterSending: true)
            return nil
        }
        if !connection.isOutgoing { connection.send(.hello(hello(serial: theirs.serial))) }
        guard theirs.node != name else {
            let isNewcomer = theirs.incarnation != incarnation && theirs.uptime > SystemClock.monotonic - startedAt
            connection.close(afterSending: true)
            if isNewcomer { onEvent(.nameTaken(peer: connection.remoteAddress)) }
            return theirs.incarnation == incarnation ? name : nil
        }
        let wasDialledByLesserName = connection.isOutgoing == (name < theirs.node)
        let precedence = (wasDialledByLesserName ? 1 : 0, theirs.serial)
        if let current = links[theirs.node], current.incarnation == theirs.incarnation, current.precedence > precedence
        {
            connection.close(afterSending: true)
        } else {
            if theirs.versions != versions, let version = theirs.version(sharedWith: versions) {
                logger.info("Agreed on a protocol version", ["peer": theirs.node, "version": version])
            }
            open(Link(connection: connection, incarnation: theirs.incarnation, precedence: precedence), to: theirs.node)
        }
        return theirs.node
    }

    private func reasonToRefuse(to theirs: Hello, on connection: PeerConnection) -> Refusal? {
        guard theirs.version(sharedWith: versions) != nil else {
            report(.fault("it speaks protocol \(theirs.versions), and this node \(versions)"), of: connection)
            return .incompatible
        }
        guard let current = links[theirs.node], current.incarnation != theirs.incarnation,
            SystemClock.monotonic - current.connection.heardAt < Self.recentlyHeardPeriod
        else { return nil }
        report(.fault("it calls itself \(theirs.node), and that name is in use"), of: connection)
        return .nameInUse
    }

    private func refused(_ refusal: Refusal, on connection: PeerConnection) {
        switch refusal {
        case .incompatible:
            report(.fault("it shares no protocol version with this node; upgrade the older one"), of: connection)
        case .nameInUse:
            let now = SystemClock.monotonic
            var first = now
            if let earlier = nameRefusals, now - earlier.last < Self.nameRefusalPatience { first = earlier.first }
            nameRefusals = (first, now)
            if now - first > Self.nameRefusalPatience { onEvent(.nameTaken(peer: connection.remoteAddress)) }
        }
    }

    private func open(_ link: Link, to peer: NodeName) {
        links[peer]?.connection.end(.closed)
        links[peer] = link
        let connection = link.connection
        connection.onCongestionChange = { self.onEvent(.congestionChanged(peer, isCongested: $0)) }
        connection.onFrame = { frame in
            if case .refusal(let refusal) = frame { return self.refused(refusal, on: connection) }
            self.onEvent(.frameArrived(frame, from: peer))
        }
        connection.onEnd = { ending in
            self.links[peer] = nil
            self.report(ending, of: connection)
            self.onEvent(.closed(peer))
        }
        onEvent(.opened(peer))
    }

    private func report(_ ending: PeerConnection.Ending, of connection: PeerConnection) {
        guard case .fault(let cause) = ending else { return }
        // The port of an incoming connection differs every time, and tells nothing.
        let remote = connection.isOutgoing ? connection.remoteAddress.description : connection.remoteAddress.host
        if faultLog.admits(remote + cause) {
            logger.warning("Refused a peer connection", ["from": remote, "cause": cause])
        }
    }
}
