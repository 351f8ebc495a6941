import TocsinEventLoop
import TocsinReplication

/// Records of many topics. One topic's are decoded only when they are asked for, so a long listing can be worked through
/// a little at a time.
package struct TopicListing: Sendable {
    private static let recordsPerTurn = 2000

    private let records: [Scope: [Record]]
    private let decoder: RowDecoder

    @CoreActor init(_ records: [Record], decoder: RowDecoder) async {
        var grouped: [Scope: [Record]] = [:]
        for (index, record) in records.enumerated() {
            if index > 0, index.isMultiple(of: Self.recordsPerTurn) { await CoreActor.giveWay() }
            grouped[record.key.scope, default: []].append(record)
        }
        self.records = grouped
        self.decoder = decoder
    }

    /// In no particular order.
    package var ids: [TopicID] { records.keys.map(TopicID.init).filter(\.isWellFormed) }

    package subscript(id: TopicID) -> RecordSet { RecordSet(records[id.scope] ?? [], decoder: decoder) }
}
