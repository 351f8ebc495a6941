import TocsinModel
import TocsinPaging
import TocsinRecords
import TocsinReplication

/// Folds the repeats that one reader gets during a storm of incidents.
///
/// Only a page that will come again is folded, so a folder that is lost leaves nothing unsaid.
package struct RepeatFolder {
    /// By priority, since a more urgent incident is never folded into a storm of lesser ones.
    private var storms: [Int: Storm] = [:]

    package init() {}

    /// Drops the repeats that the page shows to be answered, and sums up those of a storm.
    package mutating func fold(_ page: inout FeedPage, at now: UnixMilliseconds) {
        guard !page.repeats.isEmpty || !storms.isEmpty else { return }
        let answered = Self.answeredIncidents(in: page)
        for priority in storms.keys {
            for id in answered { storms[priority]?.forget(id) }
        }

        var kept: [PageRepeat] = []
        var lastFolded: [Int: StoredMessage] = [:]
        for again in page.repeats {
            let order = again.page.order
            let id = order.incident?.description ?? order.messageID
            guard order.isGoodNews || !answered.contains(id) else { continue }
            let priority = again.page.priority
            if !order.isMereRepeat || storms[priority, default: Storm()].admits(id, title: order.title, at: now) {
                kept.append(again)
            } else {
                lastFolded[priority] = again.page
                storms[priority]?.hasten(forIntervalSeconds: order.intervalSeconds)
            }
        }
        for (priority, folded) in lastFolded.sorted(by: { $0.key < $1.key }) {
            guard let storm = storms[priority], storm.isSummaryDue(at: now) else { continue }
            kept.append(PageRepeat(folded, summing: storm.subjects.map(\.title)))
            storms[priority]?.summarized(at: now, intervalSeconds: folded.order.intervalSeconds)
        }
        page.repeats = kept
    }

    private static func answeredIncidents(in page: FeedPage) -> Set<String> {
        let incidents = page.changes.filter { $0.kind == .incident }.compactMap { change in
            change.data.flatMap { try? JSON.decode(Incident.self, from: $0) }
        }
        return Set(incidents.filter { $0.state != .open || $0.silencedUntil != nil }.map(\.id))
    }
}
