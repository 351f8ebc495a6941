import TocsinEventLoop

/// Stands in front of one node's peer port, so that its links can be cut without root.
///
/// One difference from a real cut remains: a dial across it succeeds, or is refused by a dead node, and only then
/// meets silence.
@CoreActor
final class LinkProxy {
    /// Beyond this many connections, new ones are closed.
    private static let relayLimit = 512

    private let port: PortLease
    private let node: String
    private let target: HostPort
    private let identify: (_ diallerPort: UInt16, _ proxyPort: UInt16) -> String?
    private var listener: TCPListener?
    private var relays: [ObjectIdentifier: Relay] = [:]

    var cuts: Set<Direction> = [] {
        didSet { for relay in relays.values { apply(to: relay) } }
    }

    /// `identify` names the node that dialled. Anybody else's connection is closed.
    init(node: String, target: HostPort, identify: @escaping (UInt16, UInt16) -> String?) throws(ToolError) {
        port = try PortLease()
        self.node = node
        self.target = target
        self.identify = identify
    }

    var address: HostPort { port.address }

    func open() throws(ToolError) {
        guard listener == nil else { return }
        do {
            listener = try TCPListener(loop: CoreActor.loop, address: address) { self.accept($0) }
        } catch {
            throw ToolError("the proxy of \(node) \(error)")
        }
    }

    /// Peers take a refused connection as proof that a node is down, so the proxy must not outlive the node's port.
    func refuseConnections() {
        listener.take()?.close()
    }

    func close() {
        refuseConnections()
        for relay in relays.values { relay.close() }
    }

    private func accept(_ connection: TCPConnection) {
        guard relays.count < Self.relayLimit, let dialler = identify(connection.remoteAddress.port, address.port) else {
            return connection.close()
        }
        let relay = Relay(connection, from: dialler, to: target)
        let key = ObjectIdentifier(relay)
        relay.onRefused = { self.refuseConnections() }
        relay.onClose = { self.relays[key] = nil }
        relays[key] = relay
        apply(to: relay)
    }

    private func apply(to relay: Relay) {
        let outward = Direction(from: relay.dialler, to: node)
        relay.setCut(outward: cuts.contains(outward), back: cuts.contains(outward.reversed))
    }
}

/// One way along the link between two nodes, whichever of them dialled.
package struct Direction: Hashable {
    let from: String
    let to: String

    package init(from: String, to: String) {
        self.from = from
        self.to = to
    }

    var reversed: Direction { Direction(from: to, to: from) }
}
