import TocsinEventLoop
import TocsinReplication

/// What happens on the links to other nodes.
package enum PeerEvent {
    case opened(NodeName)
    case closed(NodeName)
    case congestionChanged(NodeName, isCongested: Bool)
    case frameArrived(PeerFrame, from: NodeName)
    /// The node's port refused a connection, so its process is not running.
    case refused(NodeName)
    /// See `ReplicaEvent.seedsTried`.
    case seedsTried(isAlone: Bool, founders: [NodeName]? = [])
    /// A peer is linked to another running node that has this node's name.
    case nameTaken(peer: HostPort)
}

/// One connection to a peer. What is sent on it after it has closed is dropped.
@CoreActor
package protocol PeerLink: AnyObject {
    var isCongested: Bool { get }
    func send(frameBytes: [UInt8])
}

/// Carries frames between nodes: over TLS in the server, and with faults in the simulator.
@CoreActor
package protocol PeerTransport: AnyObject {
    func start(onEvent: @escaping @CoreActor (PeerEvent) -> Void)
    func link(to peer: NodeName) -> (any PeerLink)?
    /// Keeps a link open to each of these.
    func setMembers(_ addresses: [NodeName: HostPort])
    /// Due every `ReplicaLimits.tickInterval`.
    func tick()
    func close()
}

extension PeerLink {
    func send(_ frame: PeerFrame) { send(frameBytes: frame.bytes) }
}
