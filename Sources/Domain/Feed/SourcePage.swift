import TocsinModel
import TocsinPaging
import TocsinRecords
import TocsinTopics

/// One source's answer to a query, with the work that is the same for every reader done once.
struct SourcePage {
    let log: LogPage
    let messages: [FeedChange]
    let incidents: [FeedChange]
    let acknowledgements: [FeedChange]
    let marks: [Row<MarkScope, String, ReadMark>]
    let hasReadRange: Bool
    /// The records that have changed topics' settings.
    let topicChanges: [TopicID: RecordSet]

    init(_ log: LogPage) {
        self.log = log
        messages = log.entries.filter { !$0.isPage }.map {
            FeedChange(
                kind: .message, id: $0.id, topic: $0.topic, version: $0.version.ordinal, data: $0.json, order: $0.order)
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
        incidents = ids.compactMap { latest[$0] }
        acknowledgements = log.others.rows(Kinds.acknowledgement).map { FeedChange(.ack, of: $0, in: $0.owner) }
        marks = log.others.rows(Kinds.readMark)
        hasReadRange = !log.others.rows(Kinds.readRange).isEmpty
        topicChanges = log.others.isEmpty ? [:] : log.others.byTopic(TopicState.kinds)
    }
}
