import TocsinEventLoop
import TocsinReplication
import TocsinStore

/// Runs work on a node's store. Work is done, and answered on the core loop, in the order given.
@CoreActor
package protocol Disk: AnyObject {
    var gauge: StorageGauge { get }
    /// `onCorruption` is called when SQLite finds the file damaged.
    func start(onCorruption: @escaping @CoreActor (String) -> Void)
    func perform(_ request: StoreRequest, then answer: @escaping @CoreActor (StoreOutcome) -> Void)
    func read<Value: Sendable>(_ work: @escaping @Sendable (RecordStore) throws -> Value) async throws(ClusterError)
        -> Value
    /// Keeps the other members' addresses apart from the database, for a node that loses it.
    func savePeerAddresses(_ addresses: [String])
    /// Finishes the work that is queued, and closes the file.
    func close() async
}
