import Synchronization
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
/// and any thread may read it.
package final class StorageGauge: Sendable {
    /// About what a row and its indexes take besides its name and value.
    static let rowOverheadBytes = 200

    private struct State {
        var usedBytes: [Scope: Int] = [:]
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

    /// False while the rows that were there at the start are being counted. The figures are too low until then.
    package var isCounted: Bool { state.withLock { $0.isCounted } }

    package func usedBytes(of owner: Scope) -> Int { state.withLock { $0.usedBytes[owner] ?? 0 } }

    /// The owners who keep the most, largest first.
    package func largestOwners(limit: Int) -> [(owner: Scope, usedBytes: Int)] {
        let all = state.withLock { $0.usedBytes }
        return all.sorted { ($1.value, $0.key) < ($0.value, $1.key) }.prefix(limit).map { ($0.key, $0.value) }
    }

    func add(_ changes: [Scope: Int]) {
        state.withLock { state in
            for (owner, change) in changes {
                let sum = state.usedBytes[owner, default: 0] + change
                state.usedBytes[owner] = sum > 0 ? sum : nil
            }
        }
    }

    func finishCounting() { state.withLock { $0.isCounted = true } }
}
