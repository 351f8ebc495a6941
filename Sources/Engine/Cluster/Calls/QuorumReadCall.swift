import TocsinEventLoop
import TocsinReplication
import TocsinStore

/// Asks one replica for its own versions of some resident records, and for its uptimes.
struct QuorumReadCall: Call {
    struct Reply: WireCodable, Sendable {
        let records: [Record]
        let uptimeMilliseconds: [Int64]

        func write(to writer: inout ByteWriter) {
            writer.write(records)
            for length in uptimeMilliseconds { writer.write(number: length) }
        }
    }

    static let code: UInt8 = 22
    let keys: [RecordKey]

    var timeout: Duration { .milliseconds(500) }

    func run(on node: ClusterNode) -> Reply {
        let now = node.clock.uptime
        return Reply(
            records: keys.compactMap { node.replica.registers[$0.scope.shard, $0] },
            uptimeMilliseconds: Partition.shards.map { node.uptimes.milliseconds(of: $0, at: now) })
    }

    func write(to writer: inout ByteWriter) { writer.write(keys) }
}

extension QuorumReadCall {
    init(from reader: inout ByteReader) throws(WireError) { keys = try reader.read() }
}

extension QuorumReadCall.Reply {
    init(from reader: inout ByteReader) throws(WireError) {
        records = try reader.read()
        uptimeMilliseconds = try Partition.shards.map { _ throws(WireError) in try reader.number() }
    }
}

/// What a shard's replicas have between them. One that means to act on the absence of a write asks for this first.
package struct QuorumRead: Sendable {
    /// Every replica's version of each key.
    package let records: [Record]
    /// A majority answered, or all that did not are known to be down. Otherwise this node may be the one cut off.
    package let isConclusive: Bool
}

extension ClusterNode {
    /// The time since which the cluster has been able to take a shard's writes, as far as this node knows.
    package func servedSince(_ shard: Partition) -> UnixMilliseconds {
        time - uptimes.milliseconds(of: shard, at: clock.uptime)
    }

    package func quorumRead(_ keys: [RecordKey], in shard: Partition) async -> QuorumRead {
        let replicas = replica.roster.replicas(of: shard)
        let replies = await ask(for: keys, at: Set(replicas + replica.servers(of: shard) + [name]))
        return verdict(on: replies.mapValues(\.records), of: replicas)
    }

    /// Like `quorumRead`, for records that are kept on disk.
    package func quorumLookup(_ keys: [RecordKey], in shard: Partition) async -> QuorumRead {
        let replicas = replica.roster.replicas(of: shard)
        let nodes = Set(replicas + replica.servers(of: shard) + [name]).filter { replica.isUp($0) }
        return verdict(on: await call(LookupCall(keys, in: shard), atEach: nodes.sorted()), of: replicas)
    }

    /// Every copy of an entry on this node's own disk. A lookup gives only the latest.
    package func ownTwins(of key: RecordKey) async throws(ClusterError) -> [Record] {
        let shard = key.scope.shard
        return try await read(shard) { store in try store.twins(for: key, in: shard) }
    }

    private func verdict(on replies: [NodeName: [Record]], of replicas: [NodeName]) -> QuorumRead {
        let silent = replicas.filter { replies[$0] == nil }
        return QuorumRead(
            records: replies.values.flatMap(\.self),
            isConclusive: silent.count * 2 < replicas.count || silent.allSatisfy { replica.isRefusing($0) })
    }

    func reviewUptimes() {
        let isAble = replica.isReady && replica.storeFailure == nil
        guard uptimes.review(at: clock.uptime, isServing: { isAble && replica.holding(of: $0).canServe })
        else { return }
        CoreActor.spawn { [self] in _ = await ask(for: [], at: Set(replica.roster.names)) }
    }

    private func ask(for keys: [RecordKey], at nodes: Set<NodeName>) async -> [NodeName: QuorumReadCall.Reply] {
        let replies = await call(QuorumReadCall(keys: keys), atEach: nodes.filter { replica.isUp($0) })
        for reply in replies.values { uptimes.adopt(reply.uptimeMilliseconds, at: clock.uptime) }
        return replies
    }
}
