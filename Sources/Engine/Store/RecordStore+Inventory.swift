import TocsinReplication
import TocsinSQLite

/// One step of a node's inventory, which holds what the node has worked out from its rows so that a start need not read
/// them all. Like the indexes it is derived, and is never replicated.
package struct InventoryStep: Sendable {
    package typealias Item = (scope: Scope, name: String)

    /// The inventory accounts for the rows up to here, and a start reads those beyond.
    package let position: Int64
    /// Items stay until they are removed, or their shard is dropped.
    package var added: [Item] = []
    package var removed: [Item] = []
    /// What else there is to remember of the rows that this step has passed.
    package let note: [UInt8]
    package let noteExpiry: UnixMilliseconds

    package init(position: Int64, note: [UInt8], noteExpiry: UnixMilliseconds) {
        self.position = position
        self.note = note
        self.noteExpiry = noteExpiry
    }
}

extension RecordStore {
    /// The most positions that one call of `records(of:after:)` looks through.
    static let positionScanLimit: Int64 = 10_000
    /// The most expired notes that one step removes.
    private static let noteRemovalLimit = 64

    /// It is not flushed. A power cut leaves an earlier step, and the rows that follow that.
    package func advanceInventory(by step: InventoryStep, at time: UnixMilliseconds) throws {
        try transaction(flushed: false) {
            if try !hasInventory() { try database.execute(DerivedTables.inventory) }
            for (scope, name) in step.added {
                try database.run(
                    "INSERT OR IGNORE INTO inventory_items VALUES (?, ?, ?)", .of(scope.shard), .of(scope), .text(name))
            }
            for (scope, name) in step.removed {
                try database.run(
                    "DELETE FROM inventory_items WHERE part = ? AND scope = ? AND name = ?", .of(scope.shard),
                    .of(scope), .text(name))
            }
            try database.run(
                """
                DELETE FROM inventory_steps
                WHERE step IN (SELECT step FROM inventory_steps ORDER BY step LIMIT ?) AND expiry <= ?
                """, .of(Self.noteRemovalLimit), .integer(time))
            try database.run(
                "INSERT INTO inventory_steps VALUES (NULL, ?, ?, ?)", .integer(step.position),
                .integer(step.noteExpiry), .blob(step.note))
        }
    }

    /// The items, and the position of the latest step.
    package func inventory() throws -> (items: [InventoryStep.Item], position: Int64) {
        guard try hasInventory() else { return ([], 0) }
        let items = try database.query("SELECT scope, name FROM inventory_items") {
            (scope: Scope(bytes: $0.blob(0)), name: $0.text(1))
        }
        let position = try database.first("SELECT position FROM inventory_steps ORDER BY step DESC LIMIT 1") {
            $0.integer(0)
        }
        return (items, position ?? 0)
    }

    /// The next notes of the inventory's steps. `next` is nil after the last.
    package func inventoryNotes(after step: Int64) throws -> (notes: [[UInt8]], next: Int64?) {
        guard try hasInventory() else { return ([], nil) }
        var notes: [[UInt8]] = []
        var budget = Self.pageByteLimit
        var next: Int64?
        try database.forEach("SELECT step, note FROM inventory_steps WHERE step > ? ORDER BY step", .integer(step)) {
            let note = $0.blob(1)
            notes.append(note)
            budget -= note.count + 64
            if budget <= 0 { next = $0.integer(0) }
            return budget > 0
        }
        return (notes, next)
    }

    /// The next records of a kind, in all partitions and in the order in which they came. `next` is nil after the last.
    package func records(of kind: RecordKind, after position: Int64) throws -> (records: [Record], next: Int64?) {
        try refreshMemory()
        let following = try database.first(
            "SELECT position FROM records WHERE position > ? ORDER BY position LIMIT 1", .integer(position)
        ) { $0.integer(0) }
        guard let following else { return ([], nil) }
        var found: [Record] = []
        var budget = Self.pageByteLimit
        var end = following + Self.positionScanLimit
        try database.forEach(
            "SELECT * FROM records NOT INDEXED WHERE position BETWEEN ? AND ? AND kind = ? ORDER BY position",
            .integer(following), .integer(end), .of(kind)
        ) { columns in
            let row = RecordRow(columns)
            if row.isIntact, row.state != .overwritten { found.append(row.record) }
            budget -= row.record.byteCount
            if budget <= 0 { end = row.position }
            return budget > 0
        }
        return (found, end < lastPosition ? end : nil)
    }

    func removeFromInventory(_ partition: Partition) throws {
        if try hasInventory() { try database.run("DELETE FROM inventory_items WHERE part = ?", .of(partition)) }
    }

    /// False if the file had no room for the tables when it was opened.
    private func hasInventory() throws -> Bool {
        try database.first("SELECT 1 FROM sqlite_master WHERE name = 'inventory_steps'") { _ in true } ?? false
    }
}
