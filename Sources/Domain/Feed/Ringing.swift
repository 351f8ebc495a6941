import TocsinEventLoop
import TocsinPaging
import TocsinRecords
import TocsinReplication
import TocsinTopics

/// Works out what rings for readers whose streams take the place of pushes. It looks up what some entries of the log
/// refer to once, and then serves any number of readers.
@CoreActor
struct Ringing {
    /// A repeat that a stream meets later than this is passed over.
    static let repeatPatience = Duration.seconds(30)

    /// As their owners see them.
    private var topics: [TopicID: TopicState] = [:]
    private var repeats: [Dot: PageRepeat] = [:]

    /// Whether some of the entries may ring for one reader and not for another.
    static func isNeeded(for entries: [StoredMessage]) -> Bool { entries.contains(where: dependsOnReader) }

    init(of entries: [StoredMessage], in records: Records) async {
        for entry in entries where Self.dependsOnReader(entry) {
            let id = entry.topic
            if topics[id] == nil, let facts = try? await records.read(TopicState.addresses(of: id)) {
                topics[id] = TopicState(id, from: facts)
            }
            guard entry.isPage, records.time - entry.stamp.time < Self.repeatPatience.milliseconds else { continue }
            repeats[entry.dot] = PageRepeat(entry, of: try? await records.message(entry.order.messageID, in: id))
        }
    }

    /// Adds the repeats that call for a view's user, and notes the messages that must be quiet for them.
    func add(_ read: SourcePage, to page: inout FeedPage, in view: FeedView) {
        func topic(_ id: TopicID) -> TopicState? { topics[id]?.seen(with: view.topics) }
        for entry in read.log.entries where entry.isPage {
            guard let again = repeats[entry.dot], let topic = topic(entry.topic) else { continue }
            let decision = entry.order.decision(for: view.user, isSubscribed: topic.isSubscribed, in: topic)
            if !decision.isHushed { page.repeats.append(again) }
        }
        for change in read.changes {
            // A message whose topic cannot be read rings, since a needless sound is better than a lost one.
            guard let order = change.order, !order.ringsForEveryReader, let topic = topic(change.topic) else {
                continue
            }
            if !order.rings(for: view.user, in: topic) { page.quietMessageIDs.insert(change.id) }
        }
    }

    private static func dependsOnReader(_ entry: StoredMessage) -> Bool {
        entry.isPage || !entry.order.ringsForEveryReader
    }
}
