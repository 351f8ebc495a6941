import TocsinReplication
import TocsinSQLite

/// How a row relates to the other rows with its key. The `standing` column holds the raw value.
enum RowState: Int64 {
    case alone = 0
    /// An entry that arrived before its twin.
    case firstTwin = 1
    /// An entry that arrived after its twin, and is not counted.
    case laterTwin = 2
    /// A register that lost. It is left out of `by_key`, and waits in `overwritten` to be dropped.
    case overwritten = 3
}

/// A row of `records`, read from a query that selects its columns first and in their order.
struct RecordRow {
    let position: Int64
    let partition: Partition
    let record: Record
    let state: RowState
    private let checksum: Int64

    init(_ row: Row) {
        position = row.integer(0)
        partition = Partition(index: row.integer(1)) ?? .directory
        let key = RecordKey(
            RecordKind(rawValue: UInt8(truncatingIfNeeded: row.integer(5))), Scope(bytes: row.blob(4)), row.text(6))
        let draft = Draft(
            key: key, stamp: Stamp(rawValue: row.integer(7)), expiry: row.optionalInteger(8), value: row.blob(11))
        record = Record(draft, dot: Dot(Origin(rawValue: row.integer(2)), row.integer(3)))
        state = RowState(rawValue: row.integer(9)) ?? .alone
        checksum = row.integer(10)
    }

    var isIntact: Bool { record.checksum(in: partition) == checksum }
}

/// A key within its partition.
struct PartitionKey: Hashable {
    let partition: Partition
    let key: RecordKey
}

/// A row that holds a version of some key.
struct RowVersion {
    let position: Int64
    let version: Version
    let expiry: UnixMilliseconds?

    /// Whether this row was still live when `record` was written. If not, the two only reuse an id, and are not twins.
    func overlaps(_ record: Record) -> Bool { expiry.map { $0 > record.stamp.time } ?? true }
}

extension SQLValue {
    static func of(_ partition: Partition) -> SQLValue { .integer(Int64(partition.index)) }
    static func of(_ origin: Origin) -> SQLValue { .integer(origin.rawValue) }
    static func of(_ scope: Scope) -> SQLValue { .blob(scope.bytes) }
    static func of(_ kind: RecordKind) -> SQLValue { .integer(Int64(kind.rawValue)) }
    static func of(_ stamp: Stamp) -> SQLValue { .integer(stamp.rawValue) }
    static func of(_ count: Int) -> SQLValue { .integer(Int64(count)) }
}
