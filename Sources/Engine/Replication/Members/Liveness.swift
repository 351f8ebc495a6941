/// Tells which nodes are up, from heartbeat counters that travel directly and by gossip.
///
/// A node that any reachable node hears from is up, so one broken link marks no node down.
struct Liveness: Sendable {
    static let heartbeatInterval = Duration.milliseconds(500)
    static let silenceLimit = Duration.seconds(3)
    /// A longer gap between two reviews means that this node itself was stalled.
    static let stallThreshold = Duration.milliseconds(500)
    /// After a refused connection, gossip about the node's last heartbeats may still be on its way.
    static let lateHeartbeatAllowance: Int64 = 3
    static let nodeLimit = 1024

    private struct Entry {
        var pulse: Pulse?
        /// The process before the current one, whose late gossip proves nothing.
        var formerIncarnation: UInt64?
        var heardAt: Duration?
        var wasLinked = false
        var hasRefused = false
        /// Nothing has come from it since it refused a connection.
        var isRefusing = false
    }

    private var entries: [NodeName: Entry] = [:]
    private var reviewedAt: Duration?
    /// Rises whenever a node goes up or down.
    private(set) var changeCount = 0

    func isUp(_ node: NodeName) -> Bool { entries[node]?.heardAt != nil }
    func incarnation(of node: NodeName) -> UInt64? { entries[node]?.pulse?.incarnation }
    func hasRefused(_ node: NodeName) -> Bool { entries[node]?.hasRefused ?? false }

    func isRefusing(_ node: NodeName) -> Bool { !isUp(node) && entries[node]?.isRefusing == true }

    var upNodes: [NodeName] { entries.filter { $0.value.heardAt != nil }.keys.sorted() }
    var gossip: [Pulse] { upNodes.compactMap { entries[$0]?.pulse } }

    /// Anything that arrives on a link counts, so that a heartbeat behind bulk data is not missed.
    mutating func heard(directlyFrom node: NodeName, at now: Duration) {
        if !isUp(node) { changeCount += 1 }
        entries[node, default: Entry()].heardAt = now
        entries[node]?.wasLinked = true
        entries[node]?.isRefusing = false
    }

    mutating func pulseArrived(_ pulse: Pulse, directly: Bool, at now: Duration) {
        guard entries[pulse.node] != nil || entries.count < Self.nodeLimit else { return }
        var entry = entries[pulse.node] ?? Entry()
        if let known = entry.pulse, known.incarnation == pulse.incarnation {
            guard pulse.counter > known.counter else { return }
            if entry.heardAt == nil { changeCount += 1 }
            entry.heardAt = now
        } else {
            // The first pulse of a process may be old news. Only a rise from it shows life.
            guard directly || pulse.incarnation != entry.formerIncarnation || entry.heardAt == nil else { return }
            entry.formerIncarnation = entry.pulse?.incarnation
        }
        entry.pulse = pulse
        entries[pulse.node] = entry
    }

    /// Only the first refusal after a working link marks a node down. Later ones may come from a firewall.
    mutating func connectionRefused(by node: NodeName) {
        entries[node, default: Entry()].hasRefused = true
        entries[node]?.isRefusing = true
        guard var entry = entries[node], entry.wasLinked else { return }
        if entry.heardAt != nil { changeCount += 1 }
        entry.wasLinked = false
        entry.heardAt = nil
        entry.pulse?.counter += Self.lateHeartbeatAllowance
        entries[node] = entry
    }

    /// Marks silent nodes down. Time in which this node was stalled does not count against them.
    mutating func review(at now: Duration) {
        let gap = now - (reviewedAt ?? now)
        reviewedAt = now
        for (node, entry) in entries {
            guard let heardAt = entry.heardAt else { continue }
            if gap > Self.stallThreshold {
                entries[node]?.heardAt = min(now, heardAt + gap)
            } else if now - heardAt > Self.silenceLimit {
                entries[node]?.heardAt = nil
                changeCount += 1
            }
        }
    }
}
