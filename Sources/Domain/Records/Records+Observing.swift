import TocsinCluster
import TocsinEventLoop
import TocsinReplication

/// A record that has just reached this node's disk.
package struct Commit<Owner: RecordOwner, Name: RecordName, Value: Sendable> {
    package let owner: Owner
    package let name: Name
    /// The node had no other version of the record.
    package let isFirst: Bool
    /// No version that the node has is greater.
    package let isWinner: Bool
    /// This node wrote it, just now.
    package let isOwn: Bool
    fileprivate let record: Record
    fileprivate let formerBytes: [UInt8]?
    fileprivate let kind: Kind<Owner, Name, Value>
    fileprivate let decoder: RowDecoder

    package var row: Row<Owner, Name, Value>? { decoder.row(kind, from: record) }
    /// For a record of the directory, the value that won until now.
    package var formerValue: Value? { formerBytes.flatMap { try? kind.coding.decode($0) } }
}

extension Commit where Owner == TopicID {
    /// For a kind that is an entry of a topic's log.
    package var entry: StoredMessage { StoredMessage(record) }
}

// Observers of one record are told in the order in which they were added. An object adds its own when it is made, so
// whatever it was made from has been told before it.
extension Records {
    package func observe<Owner, Name, Value>(
        _ kind: Kind<Owner, Name, Value>, _ observer: @escaping @CoreActor (Commit<Owner, Name, Value>) -> Void
    ) {
        addObserver(of: kind) { [node, decoder] stored, batch in
            let record = stored.record
            guard let name = kind.name(in: record.key) else { return }
            let isOwn = !batch.isRepair && record.dot.origin == node.ownOrigin(in: batch.partition)
            observer(
                Commit(
                    owner: Owner(record.key.scope), name: name, isFirst: stored.rivals.isEmpty,
                    isWinner: stored.isWinner, isOwn: isOwn, record: record, formerBytes: stored.formerValue,
                    kind: kind, decoder: decoder))
        }
    }

    /// Tells only whose record it is, of any of several kinds.
    package func observe(_ kinds: [any AnyKind], _ observer: @escaping @CoreActor (Scope) -> Void) {
        for kind in kinds { addObserver(of: kind) { stored, _ in observer(stored.record.key.scope) } }
    }

    /// Tells when this node may have begun or ceased to hold some shards.
    package func observeHoldings(_ observer: @escaping @CoreActor ([Partition]) -> Void) {
        node.observe { if case .rolesChanged(let partitions) = $0 { observer(partitions) } }
    }

    package func observeNodeDeaths(_ observer: @escaping @CoreActor () -> Void) {
        node.observe { if case .livenessChanged(_, isUp: false) = $0 { observer() } }
    }

    package func whenReady(_ work: @escaping @CoreActor () -> Void) {
        node.observe { if $0 == .becameReady { work() } }
    }

    func tellObservers(of batch: CommittedBatch) {
        for stored in batch.records {
            for observer in observers[Int(stored.record.key.kind.rawValue)] { observer(stored, batch) }
        }
    }

    private func addObserver(of kind: any AnyKind, _ observer: @escaping (StoredRecord, CommittedBatch) -> Void) {
        let isInDirectory = kind.home == .directory
        let isShared = !kind.namePrefix.isEmpty
        observers[Int(kind.code.rawValue)].append { stored, batch in
            if isShared, !kind.includes(stored.record.key) { return }
            if (batch.partition == .directory) == isInDirectory { observer(stored, batch) }
        }
    }
}
