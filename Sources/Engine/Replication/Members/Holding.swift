/// The state of one node's copy of one partition, as that node reports it.
package struct Holding: Equatable, Sendable {
    package enum Phase: UInt8, Sendable {
        case absent
        /// Takes records from peers.
        case active
        /// No longer a replica. Takes nothing more, and waits until the replicas have all that it has.
        case retiring
        /// Deleting its copy.
        case dropping
    }

    package var phase = Phase.absent
    /// The node's roster makes it a replica.
    package var isAssigned = false
    /// The node has had a complete copy at some time, and may only lag. This survives a restart.
    package var isWhole = false
    /// Since this process started, the node has reached the heads that its peers had when it met them.
    package var isCaughtUp = false

    package var hasRecords: Bool { phase == .active || phase == .retiring }
    package var canServe: Bool { phase == .active && isWhole }
    package var isCurrent: Bool { canServe && isCaughtUp }
}
