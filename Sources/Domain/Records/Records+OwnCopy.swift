import TocsinCluster
import TocsinEventLoop
import TocsinModel
import TocsinReplication

// Reads of this node's own copy, which never suspend. They serve the directory, which every node holds, and the resident
// kinds of the shards that this node holds. An owner who has been idle costs one indexed read of the disk.
extension Records {
    /// The memory that the node gives to the records of active users. What is derived from them is bounded in proportion.
    package var cacheBytes: Int { node.registers.cacheBytes }

    /// How many of these reads the disk has failed. Each of them gave no rows.
    package var readFailureCount: Int { node.registers.failureCount }

    /// Throws if the disk fails one of the body's reads, for callers to whom no rows would be a wrong answer.
    package func requireSoundReads<Value>(_ body: () throws(Problem) -> Value) throws(Problem) -> Value {
        let failureCount = readFailureCount
        let result = Result { () throws(Problem) in try body() }
        guard readFailureCount == failureCount else {
            throw Problem(status: 503, code: "storage_failing", detail: "This node cannot read its disk. Try another.")
        }
        return try result.get()
    }

    /// The rows of the directory that have one of the terms of `Lookups`. Some may be those of a deleted owner.
    package func rows<Owner, Name, Value>(_ kind: Kind<Owner, Name, Value>, withTerm term: String)
        -> [Row<Owner, Name, Value>]
    {
        node.registers.records(kind.code, withTerm: term).compactMap { decoder.row(kind, from: $0) }
    }

    package subscript<Owner, Name, Value>(key: Key<Owner, Name, Value>) -> Row<Owner, Name, Value>? {
        ownRecord(at: key.address).flatMap { decoder.row(key.kind, from: $0) }
    }

    package subscript(addresses: [RecordAddress]) -> RecordSet {
        RecordSet(addresses.compactMap(ownRecord), decoder: decoder)
    }

    package func has(_ key: Key<some Any, some Any, some Any>) -> Bool { ownRecord(at: key.address) != nil }

    /// The stamp that a write must exceed to replace the record, also if it cannot be read. Nil if it is absent.
    package func stamp(of key: Key<some Any, some Any, some Any>) -> Stamp? { ownRecord(at: key.address)?.stamp }

    /// The rows of an owner, which for a user include those of the user's topics, sorted by owner and name.
    package func rows<Owner, Name, Value>(_ kind: Kind<Owner, Name, Value>, of owner: some RecordOwner)
        -> [Row<Owner, Name, Value>]
    {
        node.registers.records(kind.code, in: owner.scope, of: kind.partition(of: owner.scope))
            .compactMap { decoder.row(kind, from: $0) }
    }

    /// The rows of all owners, sorted by owner and name. It loads each of them, so it is not for kinds that all have.
    package func rows<Owner, Name, Value>(_ kind: Kind<Owner, Name, Value>) -> [Row<Owner, Name, Value>] {
        node.registers.records(kind.code, of: kind.home == .directory ? [.directory] : Partition.shards)
            .compactMap { decoder.row(kind, from: $0) }
    }

    /// The first users whose ids follow one, in order.
    package func userIDs(after user: UserID?, limit: Int) -> [UserID] {
        node.registers.owners(of: Kinds.user.code, after: user?.scope ?? .cluster, limit: limit).map(UserID.init)
    }

    /// The first names that follow one, in order.
    package func names(of kind: Kind<WholeCluster, String, some Any>, after name: String, limit: Int) -> [String] {
        node.registers.clusterNames(of: kind.code, after: name, limit: limit)
    }

    /// Whether a write comes just after the version that this node has, and so overwrites nothing else.
    package func isSuccessor(_ write: RecordWrite) -> Bool {
        ownRecord(at: write.address)?.stamp.successor == write.stamp
    }

    /// Takes the rows that have expired out of this node's cache.
    package func removeExpired() { node.registers.removeExpired(by: expiryTime) }

    package func count(_ kind: some AnyKind, of user: UserID) -> Int {
        let partition = kind.partition(of: user.scope)
        guard kind.namePrefix.isEmpty else {
            return node.registers.records(kind.code, in: user.scope, of: partition).count { kind.includes($0.key) }
        }
        return node.registers.count(of: kind.code, ownedBy: user.scope, in: partition)
    }

    package func hasAny(of kinds: [RecordKind], inShardOf user: UserID) -> Bool {
        node.registers.hasAny(of: kinds, ownedBy: user.scope, in: user.scope.shard)
    }

    /// Tells of the winning rows of a kind that nodes list when they start, such as timers: those on the disk now, and
    /// each that comes later. The task that it returns ends when the disk has been read.
    @discardableResult
    package func follow<Owner, Name, Value>(
        _ kind: Kind<Owner, Name, Value>, _ observer: @escaping @CoreActor (Row<Owner, Name, Value>) -> Void
    ) -> Task<Void, Never> {
        // The disk may give an earlier version of a record that changes while it is being read.
        var changedWhileReading: Set<RecordKey>? = []
        observe(kind) { commit in
            guard commit.isWinner, let row = commit.row else { return }
            changedWhileReading?.insert(kind.key(row.owner, row.name).address.key)
            observer(row)
        }
        func visit(_ record: Record) {
            guard changedWhileReading?.contains(record.key) == false,
                let row = decoder.row(kind, from: record)
            else { return }
            observer(row)
        }
        return CoreActor.spawn { [self] in
            while (try? await node.forEachListedRecord(of: kind.code, visit)) == nil { await sleep(for: .seconds(1)) }
            changedWhileReading = nil
        }
    }

    private func ownRecord(at address: RecordAddress) -> Record? { node.registers[address.partition, address.key] }
}
