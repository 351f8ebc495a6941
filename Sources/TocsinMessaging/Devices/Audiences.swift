import TocsinCluster
import TocsinEventLoop
import TocsinModel
import TocsinReplication

/// Who is to be pushed each topic that this node holds.
@CoreActor
package final class Audiences {
    private let records: Records
    private let devices: Devices
    private var changedUsers: Set<UserID> = []
    /// Of each user's devices, as their topics' audiences last had them.
    private var deviceDigests: [UserID: UInt64] = [:]
    private var changedTopics: Set<TopicID> = []

    init(records: Records, devices: Devices) {
        self.records = records
        self.devices = devices
        let registrations = records.node.replica.registers.records(.device, of: .directory)
        changedUsers = Set(registrations.map { UserID(owning: $0.key.scope) })
    }

    /// A held topic whose audience may have changed since it was last taken. At first that is each that has one.
    package func takeChangedTopic() -> TopicID? {
        while let topic = changedTopics.popFirst() ?? takeTopicOfChangedUser() {
            if records.node.replica.holding(of: topic.scope.shard).hasRecords { return topic }
        }
        return nil
    }

    private func takeTopicOfChangedUser() -> TopicID? {
        while changedTopics.isEmpty, let user = changedUsers.popFirst() {
            // A sum, since the devices come in no particular order.
            let digest = devices.allEnabled(of: user).reduce(UInt64(0)) { sum, device in
                var digest = Fingerprint()
                digest.add(device.fingerprint)
                digest.add(device.since.rawValue)
                digest.add(bytes: Array(device.platform.rawValue.utf8))
                return sum &+ digest.value
            }
            // Most writes to a user's directory, such as a sign-in or an app's start, change no audience.
            guard deviceDigests.updateValue(digest, forKey: user) != digest else { continue }
            let topics = records.node.replica.registers.records(.topic, in: user.scope, of: user.scope.shard)
            changedTopics = Set(topics.map { TopicID($0.key.scope) })
        }
        return changedTopics.popFirst()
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

    func devicesChanged(of user: UserID) {
        changedUsers.insert(user)
    }

    func shardChanged(by committed: [StoredRecord]) {
        for stored in committed where stored.record.key.kind.keeping == .resident {
            let key = stored.record.key
            if [.topic, .subscription, .deletion].contains(key.kind) { changedTopics.insert(TopicID(key.scope)) }
        }
    }
}
