/// Milliseconds since 1970.
package typealias UnixMilliseconds = Int64

/// What a record is about. The code's range tells how to keep it, so unknown kinds are stored and relayed like others.
package struct RecordKind: Hashable, Comparable, Sendable {
    package enum Keeping: Sendable {
        /// A register that its replicas read without waiting, through `Registers`. Codes below 0x40.
        case resident
        /// A register that is read on the store's thread. Codes below 0x80.
        case stored
        /// An immutable item of a log. Two records with one key are the same item, written twice.
        case entry
    }

    /// Ends its scope for good: every other record in the scope's extent is dropped, whenever it arrives.
    package static let deletion = RecordKind(rawValue: 0x00)
    package static let member = RecordKind(rawValue: 0x01)
    package static let memberRemoval = RecordKind(rawValue: 0x02)
    /// One for each topic and node, named after the node.
    package static let pushProgress = RecordKind(rawValue: 0x03)
    /// A short record beside `pushProgress`, which names only the recipients that have been pushed since.
    package static let recentPushProgress = RecordKind(rawValue: 0x04)
    /// A `SpareCopy` in the directory, or no bytes once that is no longer needed.
    package static let spareCopy = RecordKind(rawValue: 0x6F)
    package static let restore = RecordKind(rawValue: 0x0F)
    /// The codes below this one are the engine's own.
    static let firstDomainCode: UInt8 = 0x10

    package let rawValue: UInt8

    package init(rawValue: UInt8) { self.rawValue = rawValue }

    package var keeping: Keeping { rawValue < 0x40 ? .resident : rawValue < 0x80 ? .stored : .entry }
    package var isProgress: Bool { self == .pushProgress || self == .recentPushProgress }

    /// Registers on disk that a node lists when it starts, such as timers. Codes from 0x70 to 0x7F.
    package var isListed: Bool { rawValue >> 4 == 7 }
    package static func < (left: Self, right: Self) -> Bool { left.rawValue < right.rawValue }
}

package struct RecordKey: Hashable, Comparable, Sendable {
    /// In the directory. Its stamp tells when a backup was last restored on any node.
    package static let latestRestore = RecordKey(.restore, .cluster)
    package let scope: Scope
    package let kind: RecordKind
    /// Printable ASCII, so that Swift and SQLite agree on which names are equal. Users' text is hashed first.
    package let name: String

    package init(_ kind: RecordKind, _ scope: Scope, _ name: String = "") {
        self.scope = scope
        self.kind = kind
        self.name = name
    }

    package static func isValid(name: String) -> Bool {
        name.utf8.count <= 255 && name.utf8.allSatisfy { (0x21...0x7E).contains($0) }
    }

    /// The keys of the deletions that would end this key.
    package var deletions: [RecordKey] {
        let scopes = scope == scope.owner ? [scope] : [scope.owner, scope]
        return scopes.map { RecordKey(.deletion, $0) }.filter { $0 != self }
    }

    package static func < (left: Self, right: Self) -> Bool {
        (left.scope, left.kind, left.name) < (right.scope, right.kind, right.name)
    }
}

/// Orders the records that have the same key. The greater version wins: this is the only merge rule.
package struct Version: Hashable, Comparable, Sendable {
    package let stamp: Stamp
    package let dot: Dot

    package init(stamp: Stamp, dot: Dot) {
        self.stamp = stamp
        self.dot = dot
    }

    package static func < (left: Self, right: Self) -> Bool { (left.stamp, left.dot) < (right.stamp, right.dot) }
}

/// What a write says, before a replica has numbered it.
package struct Draft: Equatable, Sendable {
    package static let valueByteLimit = 4 << 20

    package let key: RecordKey
    package var stamp: Stamp
    package let expiry: UnixMilliseconds?
    package let value: [UInt8]

    package init(key: RecordKey, stamp: Stamp, expiry: UnixMilliseconds? = nil, value: [UInt8] = []) {
        self.key = key
        self.stamp = stamp
        self.expiry = expiry
        self.value = value
    }
}

/// One write to a partition.
package struct Record: Equatable, Sendable {
    package let dot: Dot
    package let draft: Draft

    package init(_ draft: Draft, dot: Dot) {
        self.draft = draft
        self.dot = dot
    }

    package var key: RecordKey { draft.key }
    package var stamp: Stamp { draft.stamp }
    package var expiry: UnixMilliseconds? { draft.expiry }
    package var value: [UInt8] { draft.value }
    package var version: Version { Version(stamp: stamp, dot: dot) }

    /// About what the record takes in a frame, for budgets.
    package var byteCount: Int { 48 + key.name.utf8.count + value.count }

    package func hasExpired(by time: UnixMilliseconds) -> Bool { expiry.map { $0 <= time } ?? false }
}

/// A record with the other versions of its key that the store holds.
package struct StoredRecord: Equatable, Sendable {
    package let record: Record
    package let rivals: [Version]
    /// For a register of the directory that has just been committed, the value of the winner until then.
    package var formerValue: [UInt8]?

    package init(_ record: Record, rivals: [Version]) {
        self.record = record
        self.rivals = rivals
    }

    package var isWinner: Bool { rivals.allSatisfy { $0 < record.version } }
}

/// Everything that remains of one stretch of a lane.
///
/// The stretch is stated, so records that were overwritten, deleted or have expired leave no holes.
package struct Batch: Equatable, Sendable {
    package let lane: Lane
    package var after: Int64
    package var through: Int64
    /// In ascending order, all within the stretch.
    package var records: [Record]
    /// The last record of this lane that the sender knows to have expired or to be damaged, up to `through`.
    package var expiredThrough: Int64
    /// Each scope's last expired entry in the stretch. Under `Scope.cluster` is one that may have been anybody's.
    package var expiredByScope: [Scope: Int64] = [:]
    /// The records of the stretch that the sender cannot read.
    package var damaged: [DamagedRecord] = []

    package init(lane: Lane, after: Int64, through: Int64, records: [Record], expiredThrough: Int64 = 0) {
        self.lane = lane
        self.after = after
        self.through = through
        self.records = records
        self.expiredThrough = expiredThrough
    }

    package var byteCount: Int { records.reduce(32 * (1 + expiredByScope.count + damaged.count)) { $0 + $1.byteCount } }

    /// The last record that `expiredByScope` or `damaged` accounts for.
    package var lastAbsence: Int64 { max(expiredByScope.values.max() ?? 0, damaged.map(\.dot.sequence).max() ?? 0) }
}
