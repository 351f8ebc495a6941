import TocsinLog
import TocsinReplication

/// Remembers whose alarms this node has refused to store. No sender gets that refusal, so the operator must.
struct RefusedAlarms {
    /// An owner is listed for this long after their last refusal.
    static let memory = Duration.seconds(900)
    /// A refused alarm is tried again and again, so each owner's are logged only this often.
    static let logInterval = Duration.seconds(60)
    static let ownerLimit = 100

    /// When each owner's refusal was last logged.
    private var loggedAt: [UserID: Duration] = [:]

    func owners(at uptime: Duration) -> [UserID] {
        loggedAt.filter { uptime - $0.value < Self.memory }.keys.sorted()
    }

    mutating func note(_ owner: UserID, cause: String, at uptime: Duration, logger: Logger) {
        if let last = loggedAt[owner], uptime - last < Self.logInterval { return }
        logger.error("An alarm cannot be stored, so nobody is paged for it", ["owner": owner, "cause": cause])
        loggedAt[owner] = uptime
        guard loggedAt.count > Self.ownerLimit, let oldest = loggedAt.min(by: { $0.value < $1.value }) else { return }
        loggedAt[oldest.key] = nil
    }
}
