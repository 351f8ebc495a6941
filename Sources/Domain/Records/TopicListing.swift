import TocsinEventLoop
import TocsinReplication

/// Records of many topics. One topic's are decoded only when they are asked for, so a long listing can be worked through
/// a little at a time.
package struct TopicListing: Sendable {
    /// Sorting more records than this is long work.
    private static let shortListLimit = 1000

    private let records: [Record]
    /// Where each record is, by scope. One flat array is made and freed much faster than a list for each topic.
    private let places: [(scope: Scope, index: Int)]
    private let decoder: RowDecoder

    @CoreActor init(_ records: [Record], decoder: RowDecoder) async {
        let isLong = records.count > Self.shortListLimit
        if isLong { await CoreActor.giveWay() }
        self.records = records
        self.decoder = decoder
        places = records.indices.map { (scope: records[$0].key.scope, index: $0) }.sorted { $0.scope < $1.scope }
        if isLong { await CoreActor.giveWay() }
    }

    /// In the order of their scopes.
    package var ids: [TopicID] {
        var ids: [TopicID] = []
        for place in places where place.scope != ids.last?.scope { ids.append(TopicID(place.scope)) }
        return ids.filter(\.isWellFormed)
    }

    package subscript(id: TopicID) -> RecordSet {
        var start = 0
        var end = places.count
        while start < end {
            let middle = (start + end) / 2
            if places[middle].scope < id.scope { start = middle + 1 } else { end = middle }
        }
        let found = places[start...].prefix { $0.scope == id.scope }
        return RecordSet(found.map { records[$0.index] }, decoder: decoder)
    }
}
