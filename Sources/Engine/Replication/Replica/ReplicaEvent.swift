package enum ReplicaEvent: Equatable, Sendable {
    /// Due every `ReplicaLimits.tickInterval`.
    case ticked
    /// Every address to join has answered or failed. `isAlone` when they all lead to this node, or there are none.
    ///
    /// An empty node starts a new cluster only together with all of `founders`. Nil forbids it, since a node that is
    /// out of reach may have the cluster's data.
    case seedsTried(isAlone: Bool, founders: [NodeName]? = [])
    case linkOpened(NodeName)
    case linkClosed(NodeName)
    case connectionRefused(NodeName)
    /// While a link is congested it is sent no new records. The peer fetches them when it can.
    case congestionChanged(NodeName, isCongested: Bool)
    case messageArrived(PeerMessage, from: NodeName)
    case storeAnswered(StoreOutcome)
    case writeRequested(WriteID, Write)
    /// Asks how many copies exist of a record that this node already holds. It is answered like a write.
    case copiesRequested(WriteID, Partition, Record, Assurance)
}

package enum ReplicaAction: Equatable, Sendable {
    case send(PeerMessage, to: [NodeName])
    case store(StoreRequest)
    case finishWrite(WriteID, Result<WriteReceipt, WriteRefusal>)
    case announce(Notice)
}

/// A change that the layers above may act on.
package enum Notice: Equatable, Sendable {
    /// Records are on this node's disk, and its registers and heads show them.
    case recordsCommitted(CommittedBatch)
    /// A record that this node has only in a spare copy is about to be stored under a new number.
    case recordRewritten(Record, as: Dot)
    /// The nodes that serve these partitions may have changed.
    case rolesChanged([Partition])
    case rosterChanged
    case livenessChanged(NodeName, isUp: Bool)
    case becameReady
    case storeFailed(reason: String)
    case storeRecovered
    /// This node was removed from the cluster, and the members now have all that it had.
    case handoverCompleted
    case dispatchMessageArrived([UInt8], from: NodeName)
}

package typealias WriteID = UInt64

/// Drafts for one partition, which are stored together or not at all.
package struct Write: Equatable, Sendable {
    package var partition: Partition
    package var drafts: [Draft]
    package var assurance: Assurance

    package init(partition: Partition, drafts: [Draft], assurance: Assurance) {
        self.partition = partition
        self.drafts = drafts
        self.assurance = assurance
    }
}

/// What a write waits for after its local flush. It never waits for a peer that is down.
package struct Assurance: Equatable, Sendable {
    /// Flushed copies, this node's included, for up to `ReplicaLimits.copyWait`. The second may be a `SpareCopy`.
    package var copies: Int
    /// Every live replica, for up to `ReplicaLimits.spreadWait`, so that the write can be read anywhere at once.
    package var awaitsAllReplicas: Bool

    package init(copies: Int, awaitsAllReplicas: Bool) {
        self.copies = copies
        self.awaitsAllReplicas = awaitsAllReplicas
    }
}

package struct WriteReceipt: Equatable, Sendable {
    package var records: [Record]
    /// Nodes that have flushed the records.
    package var copies: Int

    package init(records: [Record], copies: Int) {
        self.records = records
        self.copies = copies
    }
}

package enum WriteRefusal: Error, Equatable, Sendable {
    case notServing
    case overloaded
    case storeFailing(reason: String)
}
