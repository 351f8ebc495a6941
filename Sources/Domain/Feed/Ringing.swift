import TocsinEventLoop
import TocsinModel
import TocsinPaging
import TocsinRecords
import TocsinReplication
import TocsinTopics

/// Works out what rings for a reader whose stream takes the place of pushes. It serves one page of the feed.
@CoreActor
struct Ringing {
    /// A repeat that a stream meets later than this is passed over.
    static let repeatPatience = Duration.seconds(30)

    private let records: Records
    private let view: FeedView
    private var topics: [TopicID: TopicState] = [:]

    init(records: Records, view: FeedView) {
        self.records = records
        self.view = view
    }

    /// The pages that are fresh and call for this user.
    mutating func repeats(among entries: [StoredMessage]) async -> [PageRepeat] {
        var repeats: [PageRepeat] = []
        for page in entries where page.isPage && records.time - page.stamp.time < Self.repeatPatience.milliseconds {
            let order = page.order
            guard let topic = await topic(page.topic),
                !order.decision(for: view.user, isSubscribed: topic.isSubscribed, in: topic).isHushed
            else { continue }
            repeats.append(PageRepeat(page, of: try? await records.message(order.messageID, in: page.topic)))
        }
        return repeats
    }

    /// A message whose topic cannot be read rings, since a needless sound is better than a lost one.
    mutating func quietMessageIDs(among changes: [FeedChange]) async -> Set<String> {
        var ids: Set<String> = []
        for change in changes where change.order?.ringsForEveryReader == false {
            guard let order = change.order, let topic = await topic(change.topic) else { continue }
            if !order.rings(for: view.user, in: topic) { ids.insert(change.id) }
        }
        return ids
    }

    private mutating func topic(_ id: TopicID) async -> TopicState? {
        if topics[id] == nil, let facts = try? await records.read(TopicState.addresses(of: id)) {
            topics[id] = TopicState(id, from: facts)?.seen(by: view.user, with: view.topics)
        }
        return topics[id]
    }
}
