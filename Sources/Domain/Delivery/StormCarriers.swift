import TocsinDispatch
import TocsinEventLoop
import TocsinModel
import TocsinRecords
import TocsinReplication
import TocsinStore
import TocsinUnicode

/// Keeps on record which deliveries carry a storm's summary, so that a node which takes one over can make that summary
/// again from the log.
@CoreActor
final class StormCarriers {
    /// How many of a topic's messages, and of its pages, are read at a time, and how often.
    static let pageSize = 500
    static let pageLimit = 20
    /// A carrier may stand for entries that are stamped this long before it.
    static let lookBack: Int64 = 10_000

    /// An entry that may have been folded.
    struct Call: Sendable {
        /// Its incident's id, or for a report its own.
        let subject: String
        let title: String
        let order: PushOrder
        let priority: Int
        let isPage: Bool
    }

    private let records: Records
    /// An entry often carries the summaries of many devices.
    private let reads = SharedTasks<RecordAddress, [Call]>()

    init(records: Records) { self.records = records }

    /// It does not wait for the disk, which must never hold up a push.
    func note(_ entry: StoredMessage, asCarrierFor device: UInt64) {
        let write = key(of: entry, for: device).write(
            (), at: records.nextStamp(), expiry: records.time + DispatchLimits.messageAge.milliseconds)
        CoreActor.spawn { [records] in _ = try? await records.write([write], by: .system) }
    }

    /// The calls of the entry's topic from its time on. Nil if it is no carrier for the device.
    func calls(carriedBy entry: StoredMessage, for device: UInt64) async throws(Problem) -> [Call]? {
        guard try await records.read(key(of: entry, for: device)) != nil else { return nil }
        let start = HistoryQuery.Bound(stamp: Stamp(time: entry.stamp.time - Self.lookBack))
        return try await reads.run(entry.write.address) { [self] () throws(Problem) in
            let messages = try await calls(of: Kinds.message, in: entry.topic, after: start)
            return try await messages + calls(of: Kinds.page, in: entry.topic, after: start)
        }
    }

    private func calls(of kind: Kind<TopicID, String, MessageValue>, in topic: TopicID, after start: HistoryQuery.Bound)
        async throws(Problem) -> [Call]
    {
        var calls: [Call] = []
        var bound = start
        for _ in 0..<Self.pageLimit {
            let page = try await records.entries(of: kind, in: topic, after: bound, limit: Self.pageSize)
            for entry in page.messages {
                let order = entry.order
                guard order.incident != nil || order.isReport else { continue }
                let title = entry.message.map { $0.title.isEmpty ? $0.body : $0.title } ?? order.title
                calls.append(
                    Call(
                        subject: order.incident?.description ?? entry.id,
                        title: title.cut(toByteCount: MessageLimits.titleBytes), order: order, priority: entry.priority,
                        isPage: entry.isPage))
            }
            guard page.hasMore, let last = page.messages.last else { break }
            bound = last.bound
        }
        return calls
    }

    private func key(of entry: StoredMessage, for device: UInt64) -> Key<TopicID, String, Void> {
        Kinds.stormCarrier.key(entry.topic, "\(entry.id).\(device)")
    }
}
