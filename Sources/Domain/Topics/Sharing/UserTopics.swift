import TocsinAccounts
import TocsinEventLoop
import TocsinModel
import TocsinRecords
import TocsinReplication
import TocsinUnicode

/// A user's place in somebody else's topic.
package struct Membership: Sendable {
    package let role: Role
    /// The user has been a member without a break since then.
    package let since: Stamp
    package let subscription: Switch
    package let marks: MarkScope
    /// The version of the record that grants it.
    package let version: Version
}

/// What the directory says of one user and topics: memberships, and the names that the user has chosen.
package struct UserTopics: Sendable {
    static let kinds: [any AnyKind] = [Kinds.membership, Kinds.memberSubscription, Kinds.alias]

    package private(set) var memberships: [TopicID: Membership] = [:]
    /// Where read marks may remain from memberships that have ended. The latest is last.
    private(set) var formerMarks: [MarkScope] = []
    private(set) var aliases: [TopicID: String] = [:]
    /// By folded name. It includes topics that the user has lost, so that their names are not taken for new ones.
    private(set) var topicsByAlias: [String: TopicID] = [:]
    /// For each topic, the sum of its records' versions.
    private(set) var versions: [TopicID: UInt128] = [:]
    /// Changes whenever a record does.
    package private(set) var digest: UInt64 = 0
    /// The version of the record that was written last.
    package private(set) var latest: Version?
    /// The least heads of the directory that cover all of the records.
    package private(set) var heads = Heads()

    @CoreActor init(of user: UserID, in records: Records) {
        var choices: [TopicID: (subscription: Switch, stamp: Stamp)] = [:]
        for row in records.rows(Kinds.memberSubscription, of: user) {
            count(row.version, of: row.name)
            choices[row.name] = (row.value, row.stamp)
        }
        for row in records.rows(Kinds.membership, of: user).sorted(by: { $0.version < $1.version }) {
            let topic = row.name
            count(row.version, of: topic)
            let isDeleted = [topic.scope, topic.owner.scope].contains { records.has(Kinds.directoryDeletion.key($0)) }
            guard let stored = row.value, !isDeleted else {
                formerMarks.append(MarkScope(of: user, in: topic))
                continue
            }
            // A new member is subscribed, whatever they chose as a former one.
            var subscription = Switch(isOn: true, since: stored.since)
            if let choice = choices[topic], choice.stamp > stored.since { subscription = choice.subscription }
            memberships[topic] = Membership(
                role: stored.role, since: stored.since, subscription: subscription,
                marks: MarkScope(of: user, in: topic), version: row.version)
        }
        // Of two topics that were given one name at once, the later has it.
        for row in records.rows(Kinds.alias, of: user).sorted(by: { $0.version < $1.version }) {
            count(row.version, of: row.name)
            guard let name = try? Name(row.value ?? "", of: "topic") else { continue }
            aliases[row.name] = name.text
            topicsByAlias[name.folded] = row.name
        }
    }

    private mutating func count(_ version: Version, of topic: TopicID) {
        versions[topic, default: 0] &+= version.ordinal
        latest = max(latest ?? version, version)
        heads.advance(to: version.dot)
        var fingerprint = Fingerprint()
        fingerprint.add(version.stamp.rawValue)
        fingerprint.add(version.dot.origin.rawValue)
        digest &+= fingerprint.value
    }
}
