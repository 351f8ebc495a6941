import TocsinReplication

/// How a driver writes one progress record. The dispatcher sends more once it is saved, so the write is repeated while
/// a node that could take over lacks it.
package struct ProgressSave: Sendable {
    /// Their waits together outlast `DispatchLimits.savePatience`.
    private static let attemptLimit = 3

    private let topic: Scope
    private var attemptCount = 0
    private var startedAt = Duration.zero

    package init(of topic: Scope) { self.topic = topic }

    /// What the next write is to wait for.
    package mutating func startAttempt(replica: borrowing Replica, at now: Duration) -> Assurance {
        attemptCount += 1
        startedAt = now
        // A replica that is still catching up may be a worker before this node hears of it.
        return Assurance(copies: max(2, replica.workers(for: topic).count), awaitsAllReplicas: true)
    }

    package func needsAnotherAttempt(after receipt: WriteReceipt, replica: borrowing Replica, at now: Duration) -> Bool
    {
        // A write does not wait for a standby to which this node has no link, and neither would the next.
        let hasWaited = now - startedAt >= ReplicaLimits.spreadWait
        return hasWaited && attemptCount < Self.attemptLimit && receipt.copies < replica.workers(for: topic).count
    }
}
