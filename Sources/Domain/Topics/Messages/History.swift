import TocsinAccounts
import TocsinCluster
import TocsinCrypto
import TocsinEventLoop
import TocsinModel
import TocsinRecords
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
    let topics: Topics

    package init(records: Records, topics: Topics) {
        self.records = records
        self.topics = topics
    }

    package func message(_ id: String, in reference: String, for caller: Caller) async throws(Problem) -> (
        message: StoredMessage, topic: TopicState
    ) {
        let topic = try await topics.find(reference, for: caller, toDo: .read)
        guard let message = try await records.message(id, in: topic.id) else { throw .notFound("message", id) }
        return (message, topic)
    }

    /// The messages of one topic, or for nil those of all that the caller can see, as one list.
    ///
    /// - Parameter page: The `next` of the page before, from any node.
    package func page(of reference: String?, for caller: Caller, filter: HistoryFilter, page: String?, limit: Int)
        async throws(Problem) -> Page<StoredMessage>
    {
        let ids =
            if let reference { [try await topics.open(reference, for: caller).id] } else {
                try await topics.all(for: caller).map(\.id)
            }
        return try await self.page(in: ids, filter: filter, page: page, limit: limit)
    }

    func page(in topics: [TopicID], filter: HistoryFilter, page: String?, limit: Int) async throws(Problem) -> Page<
        StoredMessage
    > {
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
            for message in read.messages {
                if filter.type == nil || filter.type == message.type {
                    guard items.count < limit else { return Page(items: items, next: place.map(Self.token)) }
                    items.append(message)
                    byteCount += message.byteCount
                }
                place = message.bound
            }
            guard read.hasMore else { return Page(items: items) }
            if items.count == limit || byteCount > Self.pageByteLimit { break }
            if !isFiltered { query.limit = limit - items.count }
        }
        return Page(items: items, next: place.map(Self.token))
    }

    private func read(_ query: SearchQuery) async throws(Problem) -> MessagePage {
        guard query.phrases.isEmpty, query.scopes.count == 1, let scope = query.scopes.first else {
            return try await search(query)
        }
        return try await records.messages(
            of: TopicID(scope), after: query.after, before: query.before, isDescending: query.isDescending,
            limit: query.limit)
    }

    private static func token(_ place: HistoryQuery.Bound) -> String { Base64.encodeURL(place.wireBytes) }

    private static func place(_ token: String) throws(Problem) -> HistoryQuery.Bound {
        guard let bytes = Base64.decodeURL(token), let place = try? HistoryQuery.Bound(wireBytes: bytes),
            place.wireBytes == bytes
        else { throw .invalid("page", "\"page\" must be the \"next\" of an earlier reply, unchanged.") }
        return place
    }
}
