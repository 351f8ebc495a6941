import TocsinEventLoop
import TocsinReplication

/// Stores drafts at a replica.
package struct WriteCall: PartitionCall {
    package static let code: UInt8 = 1

    private let write: Write
    /// If the first draft's key has a record already, nothing is written and the receipt is that record's.
    private let keepsExisting: Bool

    package init(_ drafts: [Draft], to partition: Partition, assurance: Assurance, keepsExisting: Bool = false) {
        write = Write(partition: partition, drafts: drafts, assurance: assurance)
        self.keepsExisting = keepsExisting
    }

    package var partition: Partition { write.partition }

    package func run(on node: ClusterNode) async throws(ClusterError) -> WriteReceipt {
        if keepsExisting, let key = write.drafts.first?.key,
            let existing = try await LookupCall([key], in: partition).run(on: node).first
        {
            return try await node.submit { .copiesRequested($0, partition, existing, write.assurance) }
        }
        if node.storeFailure != nil { await node.makeRoom(for: write) }
        let claim = try node.admit(write)
        defer { node.storage.release(claim) }
        return try await node.submit { .writeRequested($0, write) }
    }

    package init(from reader: inout ByteReader) throws(WireError) {
        self.init(
            try reader.read(), to: try reader.read(),
            assurance: Assurance(copies: Int(try reader.byte()), awaitsAllReplicas: try reader.flag()),
            keepsExisting: try reader.flag())
    }

    package func write(to writer: inout ByteWriter) {
        writer.write(write.drafts)
        writer.write(partition)
        writer.write(byte: UInt8(clamping: write.assurance.copies))
        writer.write(write.assurance.awaitsAllReplicas)
        writer.write(keepsExisting)
    }
}

extension WriteReceipt: WireCodable {
    package init(from reader: inout ByteReader) throws(WireError) {
        self.init(records: try reader.read(), copies: Int(try reader.byte()))
    }

    package func write(to writer: inout ByteWriter) {
        writer.write(records)
        writer.write(byte: UInt8(clamping: copies))
    }
}
