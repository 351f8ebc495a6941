import TocsinReplication
import TocsinSQLite

/// A check of a running node's rows and their indexes, between two of its steps.
package struct RowCheck: Sendable {
    fileprivate enum Stage {
        case rows(after: Int64)
        /// Looks for rows that have vanished, from this place in `by_lane` on.
        case lanes(afterPart: Int64, origin: Int64, sequence: Int64)
        case done
    }

    fileprivate var stage = Stage.rows(after: 0)
    /// The check ends with the step that finds any.
    package fileprivate(set) var damage: DatabaseDamage?

    package init() {}

    package var isDone: Bool { if case .done = stage { true } else { damage != nil } }
}

// SQLite's own check cannot be taken in steps, and a reader that lasted as long would let the log grow without limit.
extension RecordStore {
    static let checkStepRows = 250
    private static let checkStepBytes = 512 << 10

    /// Takes a check one short step further.
    package func advance(_ start: RowCheck) throws -> RowCheck {
        var check = start
        var damage = DatabaseDamage()
        do {
            switch check.stage {
            case .rows(let position):
                check.stage = try checkRows(after: position, noting: &damage)
            case .lanes(let part, let origin, let sequence):
                check.stage = try checkLanes(afterPart: part, origin: origin, sequence: sequence, noting: &damage)
            case .done:
                break
            }
            if damage.count > 0 { check.damage = damage }
        } catch {
            guard let found = DatabaseDamage(error) else { throw error }
            check.damage = found
        }
        return check
    }

    private func checkRows(after position: Int64, noting damage: inout DatabaseDamage) throws -> RowCheck.Stage {
        var budget = Self.checkStepBytes
        var rowCount = 0
        var last = position
        var isCut = false
        try database.forEach("SELECT * FROM records WHERE position > ? ORDER BY position", .integer(position)) {
            let row = RecordRow($0)
            if !row.isIntact { damage.add("\(row.label) fails its checksum") }
            last = row.position
            rowCount += 1
            budget -= row.record.byteCount
            isCut = rowCount == Self.checkStepRows || budget <= 0
            return !isCut
        }
        if damage.count == 0 {
            try DatabaseCheck.compareIndexes(in: database, after: position, through: last, noting: &damage)
        }
        return isCut ? .rows(after: last) : .lanes(afterPart: .min, origin: .min, sequence: .min)
    }

    private func checkLanes(afterPart part: Int64, origin: Int64, sequence: Int64, noting damage: inout DatabaseDamage)
        throws -> RowCheck.Stage
    {
        var next = RowCheck.Stage.done
        var rowCount = 0
        try database.forEach(
            """
            SELECT part, origin, sequence, position, EXISTS (SELECT 1 FROM records r WHERE r.position = l.position)
            FROM by_lane l WHERE (part, origin, sequence) > (?, ?, ?) ORDER BY part, origin, sequence
            """, .integer(part), .integer(origin), .integer(sequence)
        ) { row in
            if row.integer(4) == 0 { damage.add("row \(row.integer(3)) of partition \(row.integer(0)) is missing") }
            rowCount += 1
            guard rowCount == Self.checkStepRows else { return true }
            next = .lanes(afterPart: row.integer(0), origin: row.integer(1), sequence: row.integer(2))
            return false
        }
        return next
    }
}
