import Synchronization
import TocsinCollections
import TocsinReplication

/// How near to full one node's disk is.
package struct DiskRoom: Equatable, Sendable {
    /// By how much the records could still grow, with the reserve.
    package var bytes: Int
    /// With less room than this, the disk is short of it.
    package var marginBytes: Int

    package init(bytes: Int, marginBytes: Int) {
        self.bytes = bytes
        self.marginBytes = marginBytes
    }

    package var isShort: Bool { bytes < marginBytes }
}

/// What each owner keeps in one store, and the room on its disk. The store keeps it up to date after each transaction,
/// and the thread that runs the replica reads it.
package final class StorageGauge: Sendable {
    /// About what a row and its indexes take besides its name and value.
    static let rowOverheadBytes = 200

    /// Owners whose saved usage is remembered.
    private static let cacheLimit = 100_000

    private struct State {
        /// What the rows after `savedThrough` take.
        var unsavedBytes: [Scope: Int] = [:]
        var savedBytes = BoundedCache<Scope, Int>(limit: cacheLimit)
        var savedThrough: Int64 = 0
        var reader: RegisterReader?
        var isCounted = false
        var room: DiskRoom?
    }

    private let state = Mutex(State())

    /// What a record counts for against its owner.
    package static func cost(of draft: Draft) -> Int {
        rowOverheadBytes + draft.key.name.utf8.count + draft.value.count
    }

    /// Nil for a store in memory, or on a file system that does not report its space.
    package var room: DiskRoom? {
        get { state.withLock { $0.room } }
        set { state.withLock { $0.room = newValue } }
    }

    /// False while the rows that were not in the table at the start are being counted. The figures are too low until then.
    package var isCounted: Bool { state.withLock { $0.isCounted } }

    package func usedBytes(of owner: Scope) -> Int {
        state.withLock { state in
            let unsaved = state.unsavedBytes[owner] ?? 0
            guard state.savedThrough > 0 else { return unsaved }
            if let saved = state.savedBytes[owner] { return saved + unsaved }

            guard let saved = try? state.reader?.savedUsage(of: owner) else { return unsaved }
            // The store may have saved just now, and be about to say so.
            guard saved.through == state.savedThrough else { return saved.byteCount }
            state.savedBytes[owner] = saved.byteCount
            return saved.byteCount + unsaved
        }
    }

    var unsavedBytes: [Scope: Int] { state.withLock { $0.unsavedBytes } }
    var savedThrough: Int64 { state.withLock { $0.savedThrough } }

    func readSavedUsage(with reader: RegisterReader) { state.withLock { $0.reader = reader } }

    func add(_ changes: [Scope: Int]) {
        state.withLock { state in
            for (owner, change) in changes {
                let sum = state.unsavedBytes[owner, default: 0] + change
                state.unsavedBytes[owner] = sum > 0 ? sum : nil
            }
        }
    }

    /// The table now has all that was unsaved.
    func noteSaved(through position: Int64) {
        state.withLock { state in
            for (owner, byteCount) in state.unsavedBytes { state.savedBytes.update(owner) { $0 += byteCount } }
            state.unsavedBytes = [:]
            state.savedThrough = position
        }
    }

    func forgetSavedBytes(of owners: Set<Scope>) {
        state.withLock { state in
            for owner in owners { state.savedBytes.remove(owner) }
        }
    }

    func finishCounting() { state.withLock { $0.isCounted = true } }
}
