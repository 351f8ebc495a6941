import TocsinCluster
import TocsinEventLoop
import TocsinModel
import TocsinReplication

/// Who is to be pushed each topic that this node holds.
@CoreActor
package final class Audiences {
    private let records: Records
    private let devices: Devices
    private let sharing: Sharing
    private var changedUsers = Backlog<UserID>()
    /// Of each user's devices, as their topics' audiences last had them.
    private var deviceDigests: [UserID: UInt64] = [:]
    private var changedTopics = Backlog<TopicID>()
    /// The last topic that was derived, which a fan-out needs for each of its devices.
    private var lastHeld: TopicState?
    /// For topics with members: how many devices their subscribed members have.
    private var memberDeviceCounts: [TopicID: Int] = [:]

    init(records: Records, devices: Devices, sharing: Sharing) {
        self.records = records
        self.devices = devices
        self.sharing = sharing
        let registrations = records.node.replica.registers.records(.device, of: .directory)
        changedUsers.add(contentsOf: registrations.map { UserID($0.key.scope) })
    }

    package var hasChanges: Bool { !changedUsers.isEmpty || !changedTopics.isEmpty }

    /// Takes one small step through the changes, which may yield a held topic whose audience has to be worked out
    /// again. At first that is each that has one. Users come first, so that a topic that many share is taken once.
    package func takeChangedTopic() -> TopicID? {
        guard let user = changedUsers.take() else {
            return changedTopics.take().flatMap {
                records.node.replica.holding(of: $0.scope.shard).hasRecords ? $0 : nil
            }
        }
        // A sum, since the devices come in no particular order.
        let digest = devices.allEnabled(of: user).reduce(UInt64(0)) { sum, device in
            var digest = Fingerprint()
            digest.add(device.fingerprint)
            digest.add(device.since.rawValue)
            digest.add(bytes: Array(device.platform.rawValue.utf8))
            return sum &+ digest.value
        }
        // Most writes to a user's directory, such as a sign-in or an app's start, change no audience.
        guard deviceDigests.updateValue(digest, forKey: user) != digest else { return nil }
        let own = records.node.replica.registers.records(.topic, in: user.scope, of: user.scope.shard)
        changedTopics.add(contentsOf: own.map { TopicID($0.key.scope) } + sharing.standing(of: user).memberships.keys)
        return nil
    }

    /// The owner's view of a topic in this node's own copy, or nil if it has been deleted or has not arrived.
    package func heldTopic(_ id: TopicID) -> TopicState? {
        if lastHeld?.id != id {
            let facts = TopicState.keys(of: id).compactMap { records.node.replica.registers[id.scope.shard, $0] }
            lastHeld = TopicState(id, from: facts)
        }
        return lastHeld
    }

    /// A user's view of a held topic, or nil if they have none.
    package func heldTopic(_ id: TopicID, for user: UserID) -> TopicState? {
        heldTopic(id)?.seen(by: user, with: sharing.standing(of: user))
    }

    /// The enabled devices of a topic's subscribers and of those whom it may escalate to, each with the stamp after
    /// which it is owed messages.
    package func audience(of topic: TopicState) -> [Registration] {
        let members = sharing.memberships(of: topic.id).map { ($0.user, $0.membership.subscription) }
        return ([(topic.id.owner, topic.ownerSubscription)] + members).flatMap { user, subscription -> [Registration] in
            var since = subscription.since
            if !subscription.isOn {
                guard let escalation = topic.escalation, escalation.step(of: user) != nil else { return [] }
                // Having unsubscribed since the rule was set takes nobody out of an incident that is under way.
                since = escalation.since
            }
            return devices.allEnabled(of: user).map { registration in
                var registration = registration
                registration.since = max(registration.since, since)
                return registration
            }
        }
    }

    /// The devices of the topic's subscribers.
    package func deviceCount(of topic: TopicState) -> Int {
        let own = topic.ownerSubscription.isOn ? devices.allEnabled(of: topic.id.owner).count : 0
        guard sharing.hasEverBeenShared(topic.id) else { return own }
        let others =
            memberDeviceCounts[topic.id]
            ?? sharing.memberships(of: topic.id).reduce(0) {
                $0 + ($1.membership.subscription.isOn ? devices.allEnabled(of: $1.user).count : 0)
            }
        memberDeviceCounts[topic.id] = others
        return own + others
    }

    func directoryChanged(devicesOf users: [UserID], membersOf topics: [TopicID]) {
        changedUsers.add(contentsOf: users)
        changedTopics.add(contentsOf: topics)
        if !memberDeviceCounts.isEmpty { memberDeviceCounts = [:] }
    }

    func shardChanged(by committed: [StoredRecord]) {
        for stored in committed where TopicState.kinds.contains(stored.record.key.kind) {
            lastHeld = nil
            changedTopics.add(TopicID(stored.record.key.scope))
        }
    }
}
