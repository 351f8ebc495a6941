import TocsinCluster
import TocsinDispatch
import TocsinEventLoop
import TocsinModel
import TocsinRecords
import TocsinReplication

/// Tells how old an entry must be for its pushes to be given up: a day, not counting the times when a node was down.
///
/// Any member's downtime counts, since nobody can tell afterwards whether the others were up. A push that did fail for a
/// day meanwhile is on record as given up, and stays so.
@CoreActor
final class PushHorizon {
    /// A shorter downtime counts against the day, and costs no record.
    static let shortestDowntime = Duration.seconds(2 * 3600)
    /// For each node. Beyond it, the two oldest become one.
    static let downtimeLimit = 16

    private let records: Records
    private var reviewedAt: UnixMilliseconds
    private var own: [Downtime]
    private var isSaving = false

    init(records: Records) {
        self.records = records
        reviewedAt = records.lastRunTime
        own = records[Kinds.downtimes.key(records.nodeName)]?.value ?? []
    }

    /// The time of the oldest entry that is still worth a push. It advances only when `review` is called.
    var time: UnixMilliseconds {
        let others = records.members.filter { $0 != records.nodeName }
        let all = others.compactMap { records[Kinds.downtimes.key($0)]?.value } + [own]
        return all.map(dayBeforeNow).reduce(records.expiryTime - DispatchLimits.messageAge.milliseconds, min)
    }

    /// Call it every second or so. A long wait between two calls is a downtime, as when the machine was suspended.
    func review() {
        let now = records.expiryTime
        guard now > 0 else { return }
        if reviewedAt > 0, now - reviewedAt > Self.shortestDowntime.milliseconds { noteDowntime(until: now) }
        reviewedAt = now
        let key = Kinds.downtimes.key(records.nodeName)
        guard !own.isEmpty, !isSaving, records.isReady, records[key]?.value != own else { return }
        // Without the record, another restart or another owner would give the pushes up.
        isSaving = true
        let write = key.write(own, at: records.nextStamp(above: records.stamp(of: key)))
        CoreActor.spawn { [self] in
            try? await records.write([write], by: .system)
            isSaving = false
        }
    }

    private func noteDowntime(until now: UnixMilliseconds) {
        var downtime = Downtime()
        downtime.start = reviewedAt
        downtime.end = now
        let horizon = dayBeforeNow(leavingOut: own)
        own = own.filter { $0.end > horizon && $0.end <= reviewedAt } + [downtime]
        guard own.count > Self.downtimeLimit else { return }
        let oldest = own.removeFirst()
        own[0].start = oldest.start
    }

    private func dayBeforeNow(leavingOut downtimes: [Downtime]) -> UnixMilliseconds {
        var time = reviewedAt - DispatchLimits.messageAge.milliseconds
        for downtime in downtimes.reversed() where downtime.end > time {
            time = max(0, time - max(0, downtime.end - downtime.start))
        }
        return time
    }
}
