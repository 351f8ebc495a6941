import TocsinCluster
import TocsinCrypto
import TocsinEventLoop
import TocsinModel
import TocsinReplication
import TocsinStore

package struct HistoryFilter: Sendable {
    package var isDescending = true
    /// Both exclusive.
    package var after: Timestamp?
    package var before: Timestamp?
    package var type: Int64?
    /// Words that must all occur in the title, the body or the tags. See `SearchText`.
    package var text: String?

    package init() {}
}

/// Reads topics' logs by time.
@CoreActor
package struct History {
    /// A filtered page ends after this many reads, however few messages it has found, and says where to go on.
    static let readLimit = 20
    static let filteredReadSize = 250
    static let pageByteLimit = 4 << 20

    let records: Records

    init(records: Records) {
        self.records = records
        records.node.searches.entryText = { @Sendable in SearchText.text(of: $0) }
    }

    package func message(_ id: String, in topic: TopicState) async throws(Problem) -> StoredMessage {
        guard RecordKey.isValid(name: id), let record = try await records.find(RecordKey(.message, topic.id.scope, id))
        else { throw .notFound("message", id) }
        return StoredMessage(record)
    }

    /// `page` is the `next` of the page before, from any node.
    package func page(of topic: TopicState, filter: HistoryFilter, page: String?, limit: Int) async throws(Problem)
        -> Page<StoredMessage>
    {
        try await self.page(in: [topic.id], filter: filter, page: page, limit: limit)
    }

    /// Several topics' messages, as one list.
    package func page(ofAll topics: [Topic], filter: HistoryFilter, page: String?, limit: Int) async throws(Problem)
        -> Page<StoredMessage>
    {
        try await self.page(in: topics.compactMap { TopicID($0.id) }, filter: filter, page: page, limit: limit)
    }

    private func page(in topics: [TopicID], filter: HistoryFilter, page: String?, limit: Int) async throws(Problem)
        -> Page<StoredMessage>
    {
        let isFiltered = filter.type != nil
        var query = SearchQuery(
            scopes: Set(topics.map(\.scope)), phrases: SearchText.phrases(in: filter.text ?? ""),
            isDescending: filter.isDescending, limit: isFiltered ? max(limit, Self.filteredReadSize) : limit)
        if let after = filter.after { query.after = .init(stamp: Stamp(time: after.milliseconds + 1)) }
        if let before = filter.before { query.before = .init(stamp: Stamp(time: before.milliseconds)) }
        var place = try page.map(Self.place)
        var items: [StoredMessage] = []
        var byteCount = 0
        for _ in 0..<Self.readLimit {
            if let place { if filter.isDescending { query.before = place } else { query.after = place } }
            let read = try await self.read(query)
            for record in read.records {
                let message = StoredMessage(record)
                if filter.type.map({ $0 == message.type }) ?? true {
                    guard items.count < limit else { return Page(items: items, next: place.map(Self.token)) }
                    items.append(message)
                    byteCount += record.byteCount
                }
                place = .init(of: record)
            }
            guard read.hasMore else { return Page(items: items) }
            if items.count == limit || byteCount > Self.pageByteLimit { break }
            if !isFiltered { query.limit = limit - items.count }
        }
        return Page(items: items, next: place.map(Self.token))
    }

    private func read(_ query: SearchQuery) async throws(Problem) -> HistoryPage {
        guard query.phrases.isEmpty, query.scopes.count == 1, let scope = query.scopes.first else {
            return try await search(query)
        }
        var plain = HistoryQuery(scope: scope, kind: .message, isDescending: query.isDescending, limit: query.limit)
        (plain.after, plain.before) = (query.after, query.before)
        return try await records.call(HistoryCall(plain))
    }

    private static func token(_ place: HistoryQuery.Place) -> String { Base64.encodeURL(place.wireBytes) }

    private static func place(_ token: String) throws(Problem) -> HistoryQuery.Place {
        guard let bytes = Base64.decodeURL(token), let place = try? HistoryQuery.Place(wireBytes: bytes),
            place.wireBytes == bytes
        else { throw .invalid("page", "\"page\" must be the \"next\" of an earlier reply, unchanged.") }
        return place
    }
}
