import TocsinEventLoop
import TocsinRecords

/// Holds back alarms for a moment after this node has stalled or a peer has died. Pings are then still in sockets, or
/// are being tried at the next replica, and their absence means nothing.
@CoreActor
package final class StallGuard {
    /// A longer gap between two ticks means that the node was stalled.
    static let stallThreshold = Duration.milliseconds(600)
    static let pauseAfterStall = Duration.seconds(1)
    static let pauseAfterFailover = Duration.milliseconds(300)
    /// Pauses that follow each other cannot put off an alarm for longer.
    static let longestPause = Duration.seconds(10)

    private let records: Records
    private var askedAt: Duration
    private var allowedAt: Duration
    private var pauseEnd = Duration.zero

    package init(records: Records) {
        self.records = records
        askedAt = records.uptime
        allowedAt = records.uptime
        records.observeNodeDeaths { self.pauseEnd = max(self.pauseEnd, records.uptime + Self.pauseAfterFailover) }
    }

    /// Whether silence may be judged now. It must be asked on every tick.
    func allowsAlarms() -> Bool {
        let now = records.uptime
        if now - askedAt > Self.stallThreshold {
            pauseEnd = now + Self.pauseAfterStall
            allowedAt += now - askedAt - Self.stallThreshold
        }
        askedAt = now
        guard now >= pauseEnd || now - allowedAt > Self.longestPause else { return false }
        allowedAt = now
        return true
    }
}
