import TocsinEventLoop
import TocsinReplication
import TocsinStore

/// Asks how far a scope's entries had come at one replica when a certain entry reached it. Replicas may differ.
package struct ArrivalsCall: PartitionCall {
    package struct Reply: WireCodable, Sendable {
        /// Nil if the replica lacks the anchor.
        package let heads: Heads?

        package func write(to writer: inout ByteWriter) { writer.write(optional: heads) }
    }

    package static let code: UInt8 = 20

    private let kind: RecordKind
    private let scope: Scope
    private let stamp: Stamp
    private let anchor: RecordKey?

    /// Entries with a later stamp do not count. Without an anchor, that is the only limit.
    package init(_ kind: RecordKind, in scope: Scope, through stamp: Stamp, anchor: RecordKey?) {
        self.kind = kind
        self.scope = scope
        self.stamp = stamp
        self.anchor = anchor
    }

    package var partition: Partition { scope.shard }

    package func run(on node: ClusterNode) async throws(ClusterError) -> Reply {
        Reply(
            heads: try await node.read(partition) {
                try $0.lastArrivals(of: kind, in: scope, through: stamp, anchor: anchor)
            })
    }

    package init(from reader: inout ByteReader) throws(WireError) {
        self.init(
            try reader.read(), in: try reader.read(), through: try reader.read(),
            anchor: try reader.optional(RecordKey.self))
    }

    package func write(to writer: inout ByteWriter) {
        writer.write(kind)
        writer.write(scope)
        writer.write(stamp)
        writer.write(optional: anchor)
    }
}

extension ArrivalsCall.Reply {
    package init(from reader: inout ByteReader) throws(WireError) { heads = try reader.optional(Heads.self) }
}

extension ClusterNode {
    /// The answer of each of the partition's replicas. Nil stands for one that gave none.
    package func callEachReplica(_ request: ArrivalsCall) async -> [ArrivalsCall.Reply?] {
        let servers = replica.servers(of: request.partition)
        var replies: [ArrivalsCall.Reply?] = []
        for server in replica.roster.replicas(of: request.partition) {
            if !servers.contains(server) {
                replies.append(nil)
            } else if server == name {
                replies.append(try? await request.run(on: self))
            } else {
                replies.append(try? await call(request, at: server))
            }
        }
        return replies
    }
}
