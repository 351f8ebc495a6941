import TocsinEventLoop
import TocsinReplication
import TocsinStore

/// One node's account of itself.
package struct NodeStatus: Sendable, WireCodable {
    package let replica: ReplicaStatus
    package let entryCount: Int
    /// The shards that it has all of.
    package let wholeShards: Set<Partition>
    /// What the layers above have counted since the node started.
    package let counters: [String: Int]
    package let release: String

    package func write(to writer: inout ByteWriter) {
        for count in [replica.partitionCount, replica.incomingCount, replica.outgoingCount] {
            writer.write(number: count)
        }
        writer.write(number: replica.lag)
        writer.write(word: UInt64(bitPattern: replica.clockOffsetMilliseconds))
        writer.write(word: replica.rosterDigest)
        writer.write(replica.isWritable)
        writer.write(replica.isSettled)
        writer.write(number: entryCount)
        for shard in Partition.shards { writer.write(wholeShards.contains(shard)) }
        writer.write(number: counters.count)
        for (name, count) in counters.sorted(by: <) {
            writer.write(name)
            writer.write(number: count)
        }
        writer.write(release)
    }
}

extension NodeStatus {
    package init(from reader: inout ByteReader) throws(WireError) {
        replica = ReplicaStatus(
            partitionCount: Int(try reader.number()), incomingCount: Int(try reader.number()),
            outgoingCount: Int(try reader.number()), lag: try reader.number(),
            clockOffsetMilliseconds: Int64(bitPattern: try reader.word()), rosterDigest: try reader.word(),
            isWritable: try reader.flag(), isSettled: try reader.flag())
        entryCount = Int(try reader.number())
        var shards = Set<Partition>()
        var counts = [String: Int]()
        for shard in Partition.shards where try reader.flag() { shards.insert(shard) }
        for _ in 0..<(try reader.count()) {
            let name = try reader.text()
            counts[name] = Int(try reader.number())
        }
        wholeShards = shards
        counters = counts
        release = try reader.text()
    }
}

struct StatusCall: Call {
    static let code: UInt8 = 6

    var timeout: Duration { .seconds(1) }

    func run(on node: ClusterNode) async throws(ClusterError) -> NodeStatus {
        // The lag is taken first, so that a node which says it has none has stored what the count counts.
        let status = node.status
        return NodeStatus(
            replica: status, entryCount: try await node.store.read { try $0.entryCount() },
            wholeShards: Set(Partition.shards.filter { node.replica.holding(of: $0).canServe }),
            counters: node.selfReport?.counters ?? [:], release: node.release)
    }

    init() {}
    init(from reader: inout ByteReader) {}
    func write(to writer: inout ByteWriter) {}
}

/// Every member's account of itself, as gathered by one node.
package struct ClusterSurvey: Sendable {
    package struct Node: Sendable {
        package let name: NodeName
        package let profile: MemberProfile?
        package let isUp: Bool
        /// Nil when the node did not answer.
        package let status: NodeStatus?
    }

    package let members: [Node]
    /// Removed nodes that are still handing over.
    package let leaving: [Node]
    /// Every partition is whole on all its replicas, and on no other node.
    package let isSettled: Bool
}

extension ClusterNode {
    package func survey() async -> ClusterSurvey {
        let roster = replica.roster
        let names = roster.names + roster.removed.filter { replica.isUp($0) }.sorted()
        let statuses = await call(StatusCall(), atEach: names)
        let nodes = names.map {
            ClusterSurvey.Node(name: $0, profile: roster[$0], isUp: replica.isUp($0), status: statuses[$0])
        }
        let members = nodes.filter { $0.profile != nil }
        let digests = Set(members.map { $0.status?.replica.rosterDigest })
        let isSettled = digests.count == 1 && members.allSatisfy { $0.status?.replica.isSettled == true }
        let leaving = nodes.filter { $0.profile == nil && $0.status != nil }
        let isHandedOver = leaving.allSatisfy { $0.status?.replica.partitionCount == 0 } && !replica.hasGuests
        return ClusterSurvey(members: members, leaving: leaving, isSettled: isSettled && isHandedOver)
    }
}
