import TocsinReplication

/// Records of many topics. One topic's are decoded only when they are asked for, so a long listing can be worked through
/// a little at a time.
package struct TopicListing: Sendable {
    private let records: [Scope: [Record]]
    private let decoder: RowDecoder

    init(_ records: [Record], decoder: RowDecoder) {
        self.records = Dictionary(grouping: records, by: \.key.scope)
        self.decoder = decoder
    }

    /// In no particular order.
    package var ids: [TopicID] { records.keys.map(TopicID.init).filter(\.isWellFormed) }

    package subscript(id: TopicID) -> RecordSet { RecordSet(records[id.scope] ?? [], decoder: decoder) }
}
