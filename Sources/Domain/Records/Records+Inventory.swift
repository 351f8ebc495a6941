import TocsinCluster
import TocsinEventLoop
import TocsinModel
import TocsinReplication
import TocsinStore

// This node's inventory of incidents' keys. It is on its own disk alone.
extension Records {
    /// Whether this node's disk refuses writes.
    package var isDiskFailing: Bool { node.storeFailure != nil }

    /// - Parameters:
    ///   - onCommit: Is told how many records have reached the disk.
    ///   - onFailure: Is told of a commit that failed. Its records may be on the disk all the same.
    package func observeDisk(
        onCommit: @escaping @CoreActor (Int) -> Void, onFailure: @escaping @CoreActor () -> Void
    ) {
        node.observe { notice in
            if case .recordsCommitted(let batch) = notice { onCommit(batch.records.count) }
            if case .storeFailed = notice { onFailure() }
        }
    }

    /// Visits the rows of a kind that have reached the disk after a position.
    package func forEachRow<Owner, Name, Value>(
        _ kind: Kind<Owner, Name, Value>, after position: Int64, _ visit: (Row<Owner, Name, Value>) -> Void
    ) async throws(Problem) {
        let code = kind.code
        var next: Int64? = position
        while let start = next {
            let page = try await useStore { try $0.records(of: code, after: start) }
            for record in page.records {
                if let row = decoder.row(kind, from: record) { visit(row) }
            }
            next = page.next
        }
    }

    /// The keys that had work left when the disk had come to a position.
    package func readInventory() async throws(Problem) -> (liveKeys: [IncidentKey], position: Int64) {
        let (items, position) = try await useStore { try $0.inventory() }
        return (items.map { IncidentKey(topic: TopicID($0.scope), name: $0.name) }, position)
    }

    /// Visits the fingerprints that `advanceInventory` has been given, and that have not been removed.
    package func forEachInventoryFingerprint(_ visit: (UInt64) -> Void) async throws(Problem) {
        var next: Int64? = 0
        while let step = next {
            let page = try await useStore { try $0.inventoryNotes(after: step) }
            for note in page.notes {
                var reader = ByteReader(note)
                for fingerprint in (try? reader.words()) ?? [] { visit(fingerprint) }
            }
            next = page.next
        }
    }

    /// - Parameters:
    ///   - changes: Whether each key has work left, if that has changed since the last step.
    ///   - fingerprints: Of the keys that have had events since the last step. They are kept for `life`.
    package func advanceInventory(
        to position: Int64, changes: [IncidentKey: Bool], fingerprints: [UInt64], life: Duration
    ) async throws(Problem) {
        var note = ByteWriter()
        note.write(words: fingerprints)
        var step = InventoryStep(position: position, note: note.bytes, noteExpiry: time + life.milliseconds)
        step.added = changes.filter(\.value).keys.map { ($0.topic.scope, $0.name) }
        step.removed = changes.filter { !$0.value }.keys.map { ($0.topic.scope, $0.name) }
        try await useStore { [step, expiryTime] in try $0.advanceInventory(by: step, at: expiryTime) }
    }

}
