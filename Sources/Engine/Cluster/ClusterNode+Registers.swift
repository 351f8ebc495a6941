import TocsinEventLoop
import TocsinReplication
import TocsinStore

extension ClusterNode {
    /// Runs work on this node's store that concerns no one partition.
    package func useStore<Value: Sendable>(_ work: @escaping @Sendable (RecordStore) throws -> Value)
        async throws(ClusterError) -> Value
    {
        let value = try await store.read(work)
        // A node that has stopped announces no commits, so its observers may not know of all that the work saw.
        guard !isStopped else { throw .unavailable }
        return value
    }

    /// Deals with the damage and the failures that reads of the registers have met.
    ///
    /// A read that failed gave no records, and the domain may have cached that. So the records that it finds when it is
    /// made again are announced as if a repair had just brought them.
    func reviewRegisters(announce: (CommittedBatch) -> Void) {
        let (found, failure) = registers.retryFailedReads()
        for (partition, some) in Dictionary(grouping: found, by: \.partition).sorted(by: { $0.key < $1.key }) {
            let records = some.map { StoredRecord($0.record, rivals: []) }
            announce(CommittedBatch(partition: partition, records: records, skipsExpired: false, isRepair: true))
        }

        let damaged = registers.takeDamaged()
        guard !damaged.isEmpty || failure != nil else { return }
        CoreActor.spawn { [self] in
            // The store's queue logs the failure as one of its own, and acts on a file that is corrupt.
            _ = try? await store.read { store in
                for position in damaged { store.noteDamage(at: position) }
                if let failure { throw failure }
            }
        }
    }
}
