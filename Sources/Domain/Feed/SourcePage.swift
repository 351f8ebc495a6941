import TocsinModel
import TocsinPaging
import TocsinRecords
import TocsinReplication
import TocsinTopics

/// One source's answer to a query, with the work that is the same for every reader done once.
final class SourcePage {
    let log: LogPage
    /// Messages, acknowledgements and incidents.
    let changes: [FeedChange]
    private let messageCount: Int
    private let marks: [Row<MarkScope, String, ReadMark>]
    let hasReadRange: Bool
    /// The records that have changed topics' settings.
    let topicChanges: [TopicID: RecordSet]

    /// - Parameter encoded: Messages that other pages have encoded. It gains those of this one.
    init(_ log: LogPage, reusing encoded: inout [Dot: FeedChange]) {
        self.log = log
        let messages = log.entries.filter { !$0.isPage }.map { entry in
            if let known = encoded[entry.dot] { return known }
            let change = FeedChange(
                kind: .message, id: entry.id, topic: entry.topic, version: entry.version.ordinal, data: entry.json,
                order: entry.order)
            encoded[entry.dot] = change
            return change
        }
        // Of several words on one incident, the latest is enough.
        var latest: [String: FeedChange] = [:]
        var ids: [String] = []
        for row in log.others.rows(Kinds.incidentEvent).sorted(by: { $0.value.version < $1.value.version }) {
            guard let incident = row.incident else { continue }
            let change = FeedChange(
                kind: .incident, id: incident.id, topic: row.owner, version: row.value.version,
                data: JSON.encode(incident))
            if latest.updateValue(change, forKey: incident.id) == nil { ids.append(incident.id) }
        }
        let acknowledgements = log.others.rows(Kinds.acknowledgement).map { FeedChange(.ack, of: $0, in: $0.owner) }
        changes = messages + acknowledgements + ids.compactMap { latest[$0] }
        messageCount = messages.count
        marks = log.others.rows(Kinds.readMark)
        hasReadRange = !log.others.rows(Kinds.readRange).isEmpty
        topicChanges = log.others.isEmpty ? [:] : log.others.byTopic(TopicState.kinds)
    }

    convenience init(_ log: LogPage) {
        var encoded: [Dot: FeedChange] = [:]
        self.init(log, reusing: &encoded)
    }

    /// The changes with the read marks that are the user's own, or nil if none is.
    func changesWithMarks(in view: FeedView) -> [FeedChange]? {
        let own = marks.compactMap { row in view.topic(of: row.owner).map { FeedChange(.read, of: row, in: $0) } }
        return own.isEmpty ? nil : Array(changes[..<messageCount]) + own + changes[messageCount...]
    }
}
