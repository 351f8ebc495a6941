import TocsinCluster
import TocsinEventLoop
import TocsinReplication
import TocsinStore

/// A real store in memory, whose work is done at once on the core loop.
@CoreActor
package final class MemoryDisk: Disk {
    package let store: RecordStore
    /// While it is set, every commit fails for this reason.
    package var failure: String?

    package init() throws { store = try RecordStore(path: ":memory:") }

    package var gauge: StorageGauge { store.gauge }

    package func start(onCorruption: @escaping @CoreActor (String) -> Void) {}
    package func savePeerAddresses(_ addresses: [String]) {}
    package func close() {}

    package func perform(_ request: StoreRequest, then answer: @escaping @CoreActor (StoreOutcome) -> Void) {
        let outcome: StoreOutcome =
            if case .commit = request, let failure { .commitFailed(reason: failure) } else { store.perform(request) }
        CoreActor.spawn { answer(outcome) }
    }

    package func read<Value: Sendable>(_ work: @escaping @Sendable (RecordStore) throws -> Value)
        async throws(ClusterError) -> Value
    {
        // Answers keep the order of their requests, as they do on a real disk.
        let result = Result { try work(store) }
        await CoreActor.spawn {}.value
        return try result.mapError { ClusterError.storeFailing(reason: "\($0)") }.get()
    }
}
