import TocsinEventLoop
import TocsinReplication
import TocsinStore

/// Reads a page of changes, and may wait for there to be any.
///
/// A live stream is a chain of these calls. Its whole state is the reader's heads, so it goes on at another replica
/// as easily as at the same one.
package struct ChangesCall: PartitionCall {
    package static let code: UInt8 = 5
    /// After this long with nothing new, a waiting call returns an empty page.
    package static let longestWait = Duration.seconds(20)

    private let query: ChangeQuery
    private let waits: Bool

    package init(_ query: ChangeQuery, waits: Bool = false) {
        self.query = query
        self.waits = waits
    }

    package var partition: Partition { query.scope.shard }
    package var timeout: Duration { .seconds(5) + (waits ? Self.longestWait : .zero) }

    package func run(on node: ClusterNode) async throws(ClusterError) -> ChangePage {
        var query = query
        while true {
            guard node.replica.holding(of: partition).canServe else { throw .unavailable }
            if !query.endsAtLastEntry, query.after.covers(node.replica.heads(of: partition)) {
                guard waits else { return ChangePage(records: [], through: query.after, hasMore: false, hasGap: false) }
                return try await node.watchers.nextPage(for: query)
            }
            let time = node.expiryTime
            let asked = query
            var page = try await node.read(partition) { try $0.changes(asked, at: time) }
            if !page.damaged.isEmpty, !query.endsAtLastEntry {
                // The reader gets what comes before a damaged record here, and the rest from another replica.
                guard !page.records.isEmpty || page.hasGap || page.hasMore else { throw .unavailable }
                page.hasMore = true
            }
            guard waits, page.records.isEmpty, !page.hasGap, !page.hasMore else { return page }
            query.after = page.through
            query.excused = page.excused
        }
    }

    package init(from reader: inout ByteReader) throws(WireError) {
        var query = ChangeQuery(
            scope: try reader.read(), kinds: try reader.read(), after: try reader.read(),
            limit: Int(min(try reader.number(), readRecordLimit)))
        query.excused = try reader.read()
        query.notBefore = try reader.read()
        query.endsAtLastEntry = try reader.flag()
        query.items = try reader.optional([Scope].self).map(Set.init)
        self.init(query, waits: try reader.flag() && !query.endsAtLastEntry)
    }

    package func write(to writer: inout ByteWriter) {
        writer.write(query.scope)
        writer.write(query.kinds)
        writer.write(query.after)
        writer.write(number: query.limit)
        writer.write(query.excused)
        writer.write(query.notBefore)
        writer.write(query.endsAtLastEntry)
        writer.write(optional: query.items.map(Array.init))
        writer.write(waits)
    }
}

extension ChangePage: WireCodable {
    package init(from reader: inout ByteReader) throws(WireError) {
        self.init(
            records: try reader.read(), through: try reader.read(), excused: try reader.read(),
            hasMore: try reader.flag(), hasGap: try reader.flag())
    }

    package func write(to writer: inout ByteWriter) {
        writer.write(records)
        writer.write(through)
        writer.write(excused)
        writer.write(hasMore)
        writer.write(hasGap)
    }
}
