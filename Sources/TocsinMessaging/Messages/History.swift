import TocsinCluster
import TocsinCrypto
import TocsinEventLoop
import TocsinModel
import TocsinReplication
import TocsinUnicode

package struct HistoryFilter: Sendable {
    package var isDescending = true
    /// Both exclusive.
    package var after: Timestamp?
    package var before: Timestamp?
    package var type: Int64?
    /// Words that must all occur in the title, the body or the tags, in any letter case.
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
    static let wordLimit = 32

    let records: Records

    package func message(_ id: String, in topic: TopicState) async throws(Problem) -> StoredMessage {
        guard RecordKey.isValid(name: id), let record = try await records.find(RecordKey(.message, topic.id.scope, id))
        else { throw .notFound("message", id) }
        return StoredMessage(record)
    }

    /// `page` is the `next` of the page before, from any node.
    package func page(of topic: TopicState, filter: HistoryFilter, page: String?, limit: Int) async throws(Problem)
        -> Page<StoredMessage>
    {
        let words = (filter.text ?? "").folded.split(whereSeparator: \.isWhitespace).prefix(Self.wordLimit)
        let isFiltered = filter.type != nil || !words.isEmpty
        var query = HistoryQuery(
            scope: topic.id.scope, kind: .message, isDescending: filter.isDescending,
            limit: isFiltered ? max(limit, Self.filteredReadSize) : limit)
        if let after = filter.after { query.after = .init(stamp: Stamp(time: after.milliseconds + 1)) }
        if let before = filter.before { query.before = .init(stamp: Stamp(time: before.milliseconds)) }
        var place = try page.map(Self.place)
        var items: [StoredMessage] = []
        var byteCount = 0
        for _ in 0..<Self.readLimit {
            if let place { if filter.isDescending { query.before = place } else { query.after = place } }
            let read = try await records.call(HistoryCall(query))
            for record in read.records {
                let message = StoredMessage(record)
                if filter.type.map({ $0 == message.type }) ?? true, Self.has(words, in: message) {
                    guard items.count < limit else { return Page(items: items, next: place.map(Self.token)) }
                    items.append(message)
                    byteCount += record.byteCount
                }
                place = .init(stamp: record.stamp, name: record.key.name)
            }
            guard read.hasMore else { return Page(items: items) }
            if items.count == limit || byteCount > Self.pageByteLimit { break }
            if !isFiltered { query.limit = limit - items.count }
        }
        return Page(items: items, next: place.map(Self.token))
    }

    private static func has(_ words: some Collection<Substring>, in stored: StoredMessage) -> Bool {
        guard !words.isEmpty else { return true }
        guard let message = stored.message else { return false }
        let text = Array(([message.title, message.body] + message.tags).joined(separator: " ").folded.utf8)
        return words.allSatisfy { text.firstRange(of: Array($0.utf8)) != nil }
    }

    private static func token(_ place: HistoryQuery.Place) -> String { Base64.encodeURL(place.wireBytes) }

    private static func place(_ token: String) throws(Problem) -> HistoryQuery.Place {
        guard let bytes = Base64.decodeURL(token), let place = try? HistoryQuery.Place(wireBytes: bytes),
            place.wireBytes == bytes
        else { throw .invalid("page", "\"page\" must be the \"next\" of an earlier reply, unchanged.") }
        return place
    }
}
