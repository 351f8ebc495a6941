import TocsinModel
import TocsinReplication

/// A user's place in somebody else's topic.
struct Membership: Sendable {
    /// The value of a `membership` record.
    struct Grant: WireCodable {
        let role: Role
        /// The user has been a member without a break since then.
        let since: Stamp

        func write(to writer: inout ByteWriter) {
            writer.write(role.rawValue)
            writer.write(since)
        }
    }

    let grant: Grant
    let subscription: Switch
    /// `TopicID.scope(of:)`.
    let scope: Scope
}

extension Membership.Grant {
    init(from reader: inout ByteReader) throws(WireError) {
        guard let role = Role(rawValue: try reader.text()) else { throw WireError("unknown role") }
        self.init(role: role, since: try reader.read())
    }
}

/// What the directory says of one user and topics: memberships, and the names that the user has chosen.
struct Standing: Sendable {
    static let kinds: [RecordKind] = [.membership, .memberSubscription, .alias]

    private(set) var memberships: [TopicID: Membership] = [:]
    /// The scopes of memberships that have ended, where read marks may remain. The latest is last.
    private(set) var formerScopes: [Scope] = []
    private(set) var aliases: [TopicID: String] = [:]
    /// By folded name. It includes topics that the user has lost, so that their names are not taken for new ones.
    private(set) var aliased: [String: TopicID] = [:]
    /// For each topic, the sum of its records' versions.
    private(set) var versions: [TopicID: UInt128] = [:]
    /// Changes whenever a record does.
    private(set) var digest: UInt64 = 0

    init(of user: UserID, from records: [Record], isDeleted: (TopicID) -> Bool) {
        var subscriptions: [TopicID: Record] = [:]
        var grants: [TopicID: Membership.Grant] = [:]
        for record in records.sorted(by: { $0.version < $1.version }) {
            guard let topic = TopicID(record.key.name) else { continue }
            versions[topic, default: 0] &+= record.version.ordinal
            var fingerprint = Fingerprint()
            fingerprint.add(record.stamp.rawValue)
            fingerprint.add(record.dot.origin.rawValue)
            digest &+= fingerprint.value
            switch record.key.kind {
            case .membership:
                grants[topic] = isDeleted(topic) ? nil : record.decoded()
                if grants[topic] == nil { formerScopes.append(topic.scope(of: user)) }
            case .memberSubscription:
                subscriptions[topic] = record
            default:
                guard let name = try? Name(record.text, of: "topic") else { continue }
                aliases[topic] = name.text
                // Of two topics that were given one name at once, the later has it.
                aliased[name.folded] = topic
            }
        }
        for (topic, grant) in grants {
            // A new member is subscribed, whatever they chose as a former one.
            let choice: Switch? = subscriptions[topic].flatMap { $0.stamp > grant.since ? $0.decoded() : nil }
            memberships[topic] = Membership(
                grant: grant, subscription: choice ?? Switch(isOn: true, since: grant.since),
                scope: topic.scope(of: user))
        }
    }
}
