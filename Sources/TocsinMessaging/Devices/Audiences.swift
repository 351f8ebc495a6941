import TocsinCluster
import TocsinEventLoop
import TocsinReplication

/// Who is to be pushed each topic that this node holds.
@CoreActor
package final class Audiences {
    private let records: Records
    private let devices: Devices
    private var changedUsers: Set<UserID> = []
    private var changedTopics: Set<TopicID> = []

    init(records: Records, devices: Devices) {
        self.records = records
        self.devices = devices
        let registrations = records.node.replica.registers.records(.device, of: .directory)
        changedUsers = Set(registrations.map { UserID(owning: $0.key.scope) })
    }

    /// The held topics whose audience may have changed since the last call. At first that is all which have one.
    package func takeChangedTopics() -> [TopicID] {
        guard !changedUsers.isEmpty || !changedTopics.isEmpty else { return [] }
        let registers = records.node.replica.registers
        for user in changedUsers {
            changedTopics.formUnion(
                registers.records(.topic, in: user.scope, of: user.scope.shard).map { TopicID($0.key.scope) })
        }
        defer { (changedUsers, changedTopics) = ([], []) }
        return changedTopics.filter { records.node.replica.holding(of: $0.scope.shard).hasRecords }
    }

    /// The topic as this node's own copy has it, or nil if it has been deleted or has not arrived.
    package func heldTopic(_ id: TopicID) -> TopicState? {
        let keys = TopicState.keys(of: id, for: id.owner)
        return TopicState(
            id, for: id.owner, from: keys.compactMap { records.node.replica.registers[id.scope.shard, $0] })
    }

    /// The enabled devices of a topic's subscribers, each with the stamp after which it is owed messages.
    package func audience(of topic: TopicState) -> [Registration] {
        guard topic.subscription.isOn else { return [] }
        return devices.allEnabled(of: topic.id.owner).map { registration in
            var registration = registration
            registration.since = max(registration.since, topic.subscription.since)
            return registration
        }
    }

    package func deviceCount(of topic: TopicState) -> Int {
        topic.subscription.isOn ? devices.allEnabled(of: topic.id.owner).count : 0
    }

    func devicesChanged(of user: UserID) { changedUsers.insert(user) }

    func shardChanged(by committed: [StoredRecord]) {
        for stored in committed where stored.record.key.kind.keeping == .resident {
            let key = stored.record.key
            if [.topic, .subscription, .deletion].contains(key.kind) { changedTopics.insert(TopicID(key.scope)) }
        }
    }
}
