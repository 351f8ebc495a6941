import TocsinEventLoop
import TocsinReplication

/// Carries a request of the layers above to a replica, where the service that they have registered answers it.
package struct ServiceCall: PartitionCall {
    package typealias Service = @CoreActor ([UInt8]) async -> [UInt8]?

    package struct Reply: WireCodable, Sendable {
        package let content: [UInt8]

        init(content: [UInt8]) { self.content = content }
        package init(from reader: inout ByteReader) throws(WireError) { content = try reader.blob() }
        package func write(to writer: inout ByteWriter) { writer.write(blob: content) }
    }

    package static let code: UInt8 = 40

    private let service: UInt8
    private let content: [UInt8]
    package let partition: Partition

    package init(service: UInt8, content: [UInt8], in partition: Partition) {
        self.service = service
        self.content = content
        self.partition = partition
    }

    /// A service may write, and wait for copies, more than once.
    package var timeout: Duration { .seconds(8) }

    package func run(on node: ClusterNode) async throws(ClusterError) -> Reply {
        guard let reply = await node.services[service]?(content) else { throw .unavailable }
        return Reply(content: reply)
    }

    package init(from reader: inout ByteReader) throws(WireError) {
        self.init(service: try reader.byte(), content: try reader.blob(), in: try reader.read())
    }

    package func write(to writer: inout ByteWriter) {
        writer.write(byte: service)
        writer.write(blob: content)
        writer.write(partition)
    }
}

extension ClusterNode {

    /// The service returns nil for a request that it cannot read.
    package func register(_ service: @escaping ServiceCall.Service, as code: UInt8) { services[code] = service }

    /// The answers of a partition's other replicas, but for those whose processes are known not to run. Nil stands for
    /// one that gave none, and so may have writes that nobody else has.
    ///
    /// A node that was removed while it was cut off goes on taking writes, so for a few minutes it counts as a replica.
    package func callOtherReplicas<Request: PartitionCall>(_ request: Request) async -> [Request.Reply?] {
        let leaving = replica.nodes(removedAfter: time - ReplicaLimits.leavingTime.milliseconds).filter {
            !isUp($0) || replica.servers(of: request.partition).contains($0)
        }
        let others = (roster.replicas(of: request.partition) + leaving).filter { $0 != name && !replica.isRefusing($0) }
        let replies = await call(request, atEach: others.filter(isUp))
        return others.map { replies[$0] }
    }
}
