import TocsinCollections
import TocsinModel
import TocsinPaging
import TocsinRecords
import TocsinReplication

/// Thins out the wake-ups for repeats during a storm: after the first few, one goes out in each interval.
struct WakeStorms {
    static let cacheLimit = 10_000

    /// A repeat stands only for others that are as urgent, and for the same people.
    private struct Key: Hashable {
        let topic: TopicID
        let priority: Int
        let isForSubscribers: Bool
        let called: [UserID]
    }

    private var storms = BoundedCache<Key, Storm>(limit: cacheLimit)

    mutating func admits(_ page: StoredMessage, at now: UnixMilliseconds) -> Bool {
        let order = page.order
        guard order.isMereRepeat else { return true }
        let key = Key(
            topic: page.topic, priority: page.priority, isForSubscribers: order.isForSubscribers, called: order.called)
        var storm = storms.remove(key) ?? Storm()
        defer { storms[key] = storm }
        if storm.admits(order.incident?.description ?? order.messageID, title: "", at: now) { return true }
        storm.hasten(forIntervalSeconds: order.intervalSeconds)
        guard storm.isSummaryDue(at: now) else { return false }
        storm.summarized(at: now, intervalSeconds: order.intervalSeconds)
        return true
    }
}
