import TocsinEventLoop
import TocsinReplication
import TocsinStore

/// Reads the next part of a partition for a backup.
package struct ExportCall: PartitionCall {
    package static let code: UInt8 = 8

    package let partition: Partition
    private let known: Heads

    package init(_ partition: Partition, after known: Heads) {
        self.partition = partition
        self.known = known
    }

    package func run(on node: ClusterNode) async throws(ClusterError) -> PartitionExport {
        try await node.read(partition) { try $0.export(partition, after: known) }
    }

    package init(from reader: inout ByteReader) throws(WireError) {
        self.init(try reader.read(), after: try reader.read())
    }

    package func write(to writer: inout ByteWriter) {
        writer.write(partition)
        writer.write(known)
    }
}
