import TocsinEventLoop
import TocsinReplication
import TocsinStore

/// The most records that one call asks for.
let readRecordLimit: Int64 = 10_000

/// Reads the winning record of each key that has one.
package struct LookupCall: PartitionCall {
    package static let code: UInt8 = 2

    private let keys: [RecordKey]
    package let partition: Partition

    package init(_ keys: [RecordKey], in partition: Partition) {
        self.keys = keys
        self.partition = partition
    }

    package func run(on node: ClusterNode) async throws(ClusterError) -> [Record] {
        if keys.allSatisfy({ $0.kind.keeping == .resident }) {
            return keys.compactMap { node.replica.registers[partition, $0] }
        }
        let time = node.expiryTime
        return try await node.read(partition) { store in
            try keys.compactMap { try store.record(for: $0, in: partition, at: time) }
        }
    }

    package init(from reader: inout ByteReader) throws(WireError) {
        self.init(try reader.read(), in: try reader.read())
    }

    package func write(to writer: inout ByteWriter) {
        writer.write(keys)
        writer.write(partition)
    }
}

/// Reads the records that have a key's scope and kind, and whose names begin with its name.
package struct PrefixCall: PartitionCall {
    package static let code: UInt8 = 9

    private let prefix: RecordKey
    private let limit: Int

    /// With a prefix that is not empty, the records are the first `limit` by name.
    package init(_ prefix: RecordKey, limit: Int = .max) {
        self.prefix = prefix
        self.limit = limit
    }

    package var partition: Partition { prefix.scope.shard }

    package func run(on node: ClusterNode) async throws(ClusterError) -> [Record] {
        let time = node.expiryTime
        return try await node.read(partition) { try $0.records(withPrefix: prefix, at: time, limit: limit) }
    }

    package init(from reader: inout ByteReader) throws(WireError) {
        prefix = try reader.read()
        limit = reader.isAtEnd ? .max : Int(try reader.number())
    }

    package func write(to writer: inout ByteWriter) {
        writer.write(prefix)
        writer.write(number: limit)
    }
}

/// Reads the resident records of some kinds in some scopes of one shard, and the heads at which they stand.
package struct ListCall: PartitionCall {
    package struct Reply: WireCodable, Sendable {
        package let records: [Record]
        package let heads: Heads

        package func write(to writer: inout ByteWriter) {
            writer.write(records)
            writer.write(heads)
        }
    }

    package static let code: UInt8 = 3
    /// Listing more records than this is long work.
    private static let shortListLimit = 1000

    package var timeout = Duration.seconds(5)

    private let kinds: [RecordKind]
    private let scopes: [Scope]
    package let partition: Partition

    package init(_ kinds: [RecordKind], in scopes: [Scope], of partition: Partition) {
        self.kinds = kinds
        self.scopes = scopes
        self.partition = partition
    }

    /// Reads the heads alone.
    package init(headsOf partition: Partition) { self.init([], in: [], of: partition) }

    package func run(on node: ClusterNode) async throws(ClusterError) -> Reply {
        let wanted = Set(scopes)
        let counts = Set(scopes.map(\.owner)).flatMap { owner in
            kinds.map { node.replica.registers.count(of: $0, ownedBy: owner, in: partition) }
        }
        if counts.reduce(0, +) > Self.shortListLimit {
            await CoreActor.giveWay()
            guard node.replica.holding(of: partition).canServe else { throw .unavailable }
        }
        let records = kinds.flatMap { node.replica.registers.records($0, inAnyOf: wanted, of: partition) }
        return Reply(records: records, heads: node.replica.heads(of: partition))
    }

    package init(from reader: inout ByteReader) throws(WireError) {
        self.init(try reader.read(), in: try reader.read(), of: try reader.read())
    }

    package func write(to writer: inout ByteWriter) {
        writer.write(kinds)
        writer.write(scopes)
        writer.write(partition)
    }
}

extension ListCall.Reply {
    package init(from reader: inout ByteReader) throws(WireError) {
        self.init(records: try reader.read(), heads: try reader.read())
    }
}

/// Counts the keys of one kind: an owner's if they are resident, and otherwise those in a scope's extent.
package struct CountCall: PartitionCall {
    package struct Reply: WireCodable, Sendable {
        package let count: Int

        package func write(to writer: inout ByteWriter) { writer.write(number: count) }
    }

    package static let code: UInt8 = 7

    private let kind: RecordKind
    private let scope: Scope

    /// Keys on disk with a later stamp are not counted.
    private let lastStamp: Stamp?

    package init(_ kind: RecordKind, ownedBy scope: Scope, through lastStamp: Stamp? = nil) {
        self.lastStamp = lastStamp
        self.kind = kind
        self.scope = scope
    }

    package var partition: Partition { scope.shard }

    package func run(on node: ClusterNode) async throws(ClusterError) -> Reply {
        guard kind.keeping == .resident else {
            var count = KeyCount(of: kind, in: scope, through: lastStamp)
            while !count.isDone { count = try await node.read(partition) { [count] in try $0.advance(count) } }
            return Reply(count: count.total)
        }
        return Reply(count: node.replica.registers.count(of: kind, ownedBy: scope.owner, in: partition))
    }

    package init(from reader: inout ByteReader) throws(WireError) {
        self.init(try reader.read(), ownedBy: try reader.read(), through: try? reader.optional(Stamp.self))
    }

    package func write(to writer: inout ByteWriter) {
        writer.write(kind)
        writer.write(scope)
        writer.write(optional: lastStamp)
    }
}

extension CountCall.Reply {
    package init(from reader: inout ByteReader) throws(WireError) { count = Int(try reader.number()) }
}

package struct HistoryCall: PartitionCall {
    package static let code: UInt8 = 4

    private let query: HistoryQuery

    package init(_ query: HistoryQuery) { self.query = query }

    package var partition: Partition { query.scope.shard }

    package func run(on node: ClusterNode) async throws(ClusterError) -> HistoryPage {
        let time = node.expiryTime
        return try await node.read(partition) { try $0.history(query, in: partition, at: time) }
    }

    package init(from reader: inout ByteReader) throws(WireError) {
        var query = HistoryQuery(
            scope: try reader.read(), kind: try reader.read(), isDescending: try reader.flag(),
            limit: Int(min(try reader.number(), readRecordLimit)))
        query.after = try reader.read()
        query.before = try reader.read()
        self.query = query
    }

    package func write(to writer: inout ByteWriter) {
        writer.write(query.scope)
        writer.write(query.kind)
        writer.write(query.isDescending)
        writer.write(number: query.limit)
        writer.write(query.after)
        writer.write(query.before)
    }
}

extension HistoryQuery.Bound: WireCodable {
    package init(from reader: inout ByteReader) throws(WireError) {
        self.init(stamp: try reader.read(), name: try reader.text())
    }

    package func write(to writer: inout ByteWriter) {
        writer.write(stamp)
        writer.write(name)
    }
}

extension HistoryPage: WireCodable {
    package init(from reader: inout ByteReader) throws(WireError) {
        self.init(records: try reader.read(), hasMore: try reader.flag())
    }

    package func write(to writer: inout ByteWriter) {
        writer.write(records)
        writer.write(hasMore)
    }
}
