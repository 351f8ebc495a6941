import TocsinEventLoop
import TocsinReplication
import TocsinStore

/// Finds entries by their text, in some scopes of one shard.
package struct SearchCall: PartitionCall {
    package static let code: UInt8 = 10

    private let query: SearchQuery
    package let partition: Partition

    package init(_ query: SearchQuery, in partition: Partition) {
        self.query = query
        self.partition = partition
    }

    package var timeout: Duration { SearchQueue.patience + .seconds(5) }

    package func run(on node: ClusterNode) async throws(ClusterError) -> HistoryPage {
        guard !query.scopes.isEmpty else { return HistoryPage(records: [], hasMore: false) }
        return try await node.searches.run(Search(query, in: partition, at: node.expiryTime), in: partition, on: node)
    }

    package init(from reader: inout ByteReader) throws(WireError) {
        let scopes: [Scope] = try reader.read()
        var phrases: [String] = []
        for _ in 0..<(try reader.count()) { phrases.append(try reader.text()) }
        var query = SearchQuery(
            scopes: Set(scopes), phrases: phrases, isDescending: try reader.flag(),
            limit: Int(min(try reader.number(), readRecordLimit)))
        query.after = try reader.read()
        query.before = try reader.read()
        self.init(query, in: try reader.read())
    }

    package func write(to writer: inout ByteWriter) {
        writer.write(query.scopes.sorted())
        writer.write(number: query.phrases.count)
        for phrase in query.phrases { writer.write(phrase) }
        writer.write(query.isDescending)
        writer.write(number: query.limit)
        writer.write(query.after)
        writer.write(query.before)
        writer.write(partition)
    }
}
