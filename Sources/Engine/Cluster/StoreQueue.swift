import TocsinEventLoop
import TocsinLog
import TocsinReplication
import TocsinSQLite
import TocsinStore

/// Runs a node's store on a thread of its own. Work is done, and answered on the core loop, in the order given.
@CoreActor
package final class StoreQueue: Disk {
    /// The file in the data folder that lists the other members' addresses.
    package nonisolated static let peersFileName = "peers"
    /// With this many reads waiting, further ones are refused as overload.
    static let readLimit = 20_000

    // Unchecked: after `init`, only the worker thread touches the store.
    private struct Confined: @unchecked Sendable { let store: RecordStore }

    package let gauge: StorageGauge
    private let confined: Confined
    private let registerReader: RegisterReader?
    private let worker = WorkerThread(name: "tocsin-store")
    private let checkpointer = WorkerThread(name: "tocsin-copy")
    private let logger: Logger
    private var readCount = 0
    private var isClosed = false
    private var failureLog = RepeatFilter()

    private let folder: DataFolder
    private var onCorruption: (@CoreActor (String) -> Void)?

    package init(store: RecordStore, folder: DataFolder, logger: Logger) throws {
        confined = Confined(store: store)
        self.folder = folder
        self.logger = logger
        gauge = store.gauge
        registerReader = store.registerReader
        let onFailure: @Sendable (any Error) -> Void = { error in Self.onCore { self.failed(error) } }
        store.onFailure = onFailure
        try store.checkpointInBackground(
            run: { @Sendable [checkpointer] in checkpointer.submit($0) }, onFailure: onFailure)
    }

    package func start(onCorruption: @escaping @CoreActor (String) -> Void) { self.onCorruption = onCorruption }

    package func perform(_ request: StoreRequest, then answer: @escaping @CoreActor (StoreOutcome) -> Void) {
        worker.submit { [confined] in
            let outcome = confined.store.perform(request)
            Self.onCore { answer(outcome) }
        }
    }

    package func read<Value: Sendable>(_ work: @escaping @Sendable (RecordStore) throws -> Value)
        async throws(ClusterError)
        -> Value
    {
        guard !isClosed else { throw .unavailable }
        guard readCount < Self.readLimit else { throw .overloaded }
        readCount += 1
        defer { readCount -= 1 }
        let confined = confined
        do {
            return try await worker.run { try work(confined.store) }
        } catch is WorkerThread.StoppedError {
            throw .unavailable
        } catch {
            failed(error)
            throw .storeFailing(reason: (error as? SQLiteError)?.message ?? "\(error)")
        }
    }

    package func close() async {
        isClosed = true
        // The reader is this thread's, and the store would otherwise close it on the other.
        registerReader?.close()
        let confined = confined
        try? await worker.run { confined.store.close() }
        worker.stop()
        checkpointer.stop()
    }

    /// It is only a help, so failing to save it is no fault.
    package func savePeerAddresses(_ addresses: [String]) {
        worker.submit { [folder] in try? folder.save(addresses, as: Self.peersFileName) }
    }

    private func failed(_ error: any Error) {
        if failureLog.admits("\(error)") { logger.error("The store failed", ["cause": "\(error)"]) }
        if (error as? SQLiteError)?.isCorruption == true { onCorruption?("\(error)") }
    }

    private nonisolated static func onCore(_ work: @escaping @CoreActor () -> Void) {
        CoreActor.loop.execute { CoreActor.assumeIsolated(work) }
    }
}
