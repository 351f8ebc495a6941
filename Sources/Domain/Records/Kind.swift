import TocsinReplication

/// Whose a record is. Deleting the owner deletes the record.
package protocol RecordOwner: Hashable, Sendable {
    init(_ scope: Scope)
    var scope: Scope { get }
}

/// What tells a record from its owner's others of the same kind. Its text is printable ASCII.
package protocol RecordName: Hashable, Sendable {
    init?(recordName: String)
    var recordName: String { get }
}

package enum RecordHome: Sendable {
    /// The partition that every node holds.
    case directory
    /// The shard of the user whom the record's owner belongs to.
    case shard
}

/// A kind of record, whatever its types.
package protocol AnyKind: Sendable {
    var code: RecordKind { get }
    var home: RecordHome { get }
    /// What its records' names begin with. It is empty unless the kind shares its code with others.
    var namePrefix: String { get }
}

/// One line of the table `Kinds`.
package final class Kind<Owner: RecordOwner, Name: RecordName, Value: Sendable>: AnyKind {
    package let code: RecordKind
    package let home: RecordHome
    package let namePrefix: String
    let coding: ValueCoding<Value>

    init(_ code: RecordKind, _ home: RecordHome, _ coding: ValueCoding<Value>, namePrefix: String = "") {
        self.namePrefix = namePrefix
        self.code = code
        self.home = home
        self.coding = coding
    }

    convenience init(_ code: UInt8, _ home: RecordHome, _ coding: ValueCoding<Value>) {
        self.init(RecordKind(rawValue: code), home, coding)
    }

    /// A resident kind that shares its home's last code with others, and is told from them by a word that no other has.
    convenience init(shared word: String, _ home: RecordHome, _ coding: ValueCoding<Value>) {
        self.init(RecordKind(rawValue: home == .directory ? 0x3F : 0x3B), home, coding, namePrefix: word + ":")
    }

    /// Nil if the stored name is malformed.
    func name(in key: RecordKey) -> Name? {
        Name(recordName: namePrefix.isEmpty ? key.name : String(key.name.dropFirst(namePrefix.count)))
    }

    package func key(_ owner: Owner, _ name: Name) -> Key<Owner, Name, Value> {
        Key(kind: self, address: RecordAddress(self, owner.scope, name.recordName))
    }

    package func key(_ owner: Owner) -> Key<Owner, Name, Value> where Name == NoName { key(owner, NoName()) }
    package func key(_ name: Name) -> Key<Owner, Name, Value> where Owner == WholeCluster { key(WholeCluster(), name) }
}

extension AnyKind {
    func includes(_ key: RecordKey) -> Bool {
        key.kind == code && (namePrefix.isEmpty || key.name.utf8.starts(with: namePrefix.utf8))
    }
    func partition(of scope: Scope) -> Partition { home == .directory ? .directory : scope.shard }
}

/// Where one record is, whatever its types. Reads of several kinds at once take a list of these.
package struct RecordAddress: Hashable, Comparable, Sendable {
    let key: RecordKey
    let partition: Partition

    package static func < (left: Self, right: Self) -> Bool {
        (left.partition, left.key) < (right.partition, right.key)
    }

    init(key: RecordKey, partition: Partition) {
        self.key = key
        self.partition = partition
    }

    init(_ kind: some AnyKind, _ scope: Scope, _ name: String) {
        key = RecordKey(kind.code, scope, kind.namePrefix.isEmpty ? name : kind.namePrefix + name)
        partition = kind.partition(of: scope)
    }

    /// For a kind of which a topic has one record.
    package init(_ kind: any AnyKind, of topic: TopicID) { self.init(kind, topic.scope, "") }
}

/// Names one record.
package struct Key<Owner: RecordOwner, Name: RecordName, Value: Sendable>: Sendable {
    let kind: Kind<Owner, Name, Value>
    package let address: RecordAddress

    package var owner: Owner { Owner(address.key.scope) }
    /// The name as it is stored, for deriving ids from.
    package var nameText: String { address.key.name }

    package func write(_ value: Value, at stamp: Stamp, expiry: UnixMilliseconds? = nil) -> RecordWrite {
        let draft = Draft(key: address.key, stamp: stamp, expiry: expiry, value: kind.coding.encode(value))
        return RecordWrite(draft: draft, partition: address.partition)
    }
}

/// A new version of one record, ready to be stored.
package struct RecordWrite: Equatable, Sendable {
    let draft: Draft
    let partition: Partition

    package var address: RecordAddress { RecordAddress(key: draft.key, partition: partition) }
    package var stamp: Stamp { draft.stamp }
    package var valueByteCount: Int { draft.value.count }
}

/// One version of a record, decoded.
package struct Row<Owner: RecordOwner, Name: RecordName, Value: Sendable>: Sendable {
    package let owner: Owner
    package let name: Name
    package let value: Value
    package let version: Version
    package let expiry: UnixMilliseconds?

    package var stamp: Stamp { version.stamp }
}

extension String {
    /// Whether text that a client gave could be the name of a record.
    package var isRecordName: Bool { RecordKey.isValid(name: self) }
}
