import TocsinModel
import TocsinReplication

/// A topic as one user sees it, derived from the records of its separate facts.
package struct TopicState: Sendable {
    static let defaultRetentionSeconds = 90 * 86400
    /// The kinds of record that it is derived from.
    static let kinds: [RecordKind] = [
        .deletion, .topic, .retention, .pagingRule, .escalationRule, .hiddenContent, .subscription,
    ]

    package let id: TopicID
    package var name: String
    /// Zero keeps messages for ever.
    var retentionSeconds = defaultRetentionSeconds
    /// An owner is subscribed from the start, with no record, so that making a topic again cannot undo a choice.
    var subscription = Switch.alwaysOn
    private(set) var ownerSubscription = Switch.alwaysOn
    private(set) var role = Role.manager
    var alias: String?
    var paging: PagingRule?
    var escalation: Escalation?
    package internal(set) var hidesContent = false
    /// The sum of its records' versions. It rises whenever one of them does, in whatever order they arrive.
    private(set) var version: UInt128 = 0

    init(_ id: TopicID, name: String) {
        self.id = id
        self.name = name
    }

    /// The owner's view, or nil when the topic has been deleted or the records do not include its making. They may hold
    /// several versions.
    init?(_ id: TopicID, from records: [Record]) {
        var winners: [RecordKind: Record] = [:]
        for record in records {
            if winners[record.key.kind].map({ $0.version < record.version }) ?? true {
                winners[record.key.kind] = record
            }
        }
        guard winners[.deletion] == nil, let creation = winners[.topic] else { return nil }
        self.init(id, name: creation.text)
        if let retention: Retention = winners[.retention]?.decoded() { retentionSeconds = retention.seconds }
        subscription = winners[.subscription]?.decoded() ?? .alwaysOn
        ownerSubscription = subscription
        paging = winners[.pagingRule].flatMap { try? PagingRule(wireBytes: $0.value) }
        escalation = winners[.escalationRule]?.decoded()
        if let stamp = winners[.escalationRule]?.stamp { escalation?.since = stamp }
        hidesContent = winners[.hiddenContent]?.value == [1]
        version = winners.values.reduce(0) { $0 &+ $1.version.ordinal }
    }

    /// The owner's view as a user has it. Nil for one who may not see the topic.
    func seen(by user: UserID, with standing: Standing) -> TopicState? {
        var topic = self
        if user != id.owner {
            guard let membership = standing.memberships[id] else { return nil }
            (topic.role, topic.subscription) = (membership.grant.role, membership.subscription)
        }
        topic.alias = standing.aliases[id]
        topic.version &+= standing.versions[id] ?? 0
        return topic
    }

    package func require(_ needed: Role) throws(Problem) {
        guard role < needed else { return }
        throw .forbidden(
            "You are a \(role.rawValue) of this topic, and this needs a \(needed.rawValue). Ask one of its managers.")
    }

    package var isSubscribed: Bool { subscription.isOn }

    package var topic: Topic {
        var topic = Topic(
            id: id.description, name: name, arn: "arn:tocsin:topic:::\(id)", owner: id.owner.description,
            role: role,
            subscribed: isSubscribed, retentionSeconds: retentionSeconds)
        (topic.paging, topic.hideContent) = (paging, hidesContent ? true : nil)
        (topic.alias, topic.escalation) = (alias, escalation?.rule)
        return topic
    }

    static func keys(of id: TopicID) -> [RecordKey] { kinds.map { RecordKey($0, id.scope) } }
}

struct Retention: WireCodable {
    /// A hundred years.
    static let secondsLimit = 36525 * 86400

    let seconds: Int

    init(seconds: Int) throws(Problem) {
        guard (0...Self.secondsLimit).contains(seconds) else {
            throw .invalid("field", "retentionSeconds must be from 1 to \(Self.secondsLimit), or 0 for ever.")
        }
        self.seconds = seconds
    }

    init(from reader: inout ByteReader) throws(WireError) { seconds = min(Int(try reader.number()), Self.secondsLimit) }
    func write(to writer: inout ByteWriter) { writer.write(number: seconds) }
}

extension PagingRule: WireCodable {
    package init(from reader: inout ByteReader) throws(WireError) {
        let (priority, interval, span) = (Int(try reader.byte()), Int(try reader.number()), Int(try reader.number()))
        self.init(priority: priority, repeatSeconds: interval, repeatForSeconds: span == 0 ? nil : span)
        guard (try? check()) != nil else { throw WireError("a paging rule is out of range") }
    }

    package func write(to writer: inout ByteWriter) {
        writer.write(byte: UInt8(clamping: priority))
        writer.write(number: repeatSeconds)
        writer.write(number: repeatForSeconds ?? 0)
    }

    func check() throws(Problem) {
        guard Priority.range.contains(priority) else {
            throw .invalid("field", "A paging rule's priority must be from 1 to 5.")
        }
        try MessageLimits.check(repeatSeconds: repeatSeconds, repeatForSeconds: repeatForSeconds)
    }
}

/// Changes to a topic's settings. What is nil stays as it is.
package struct TopicChanges: Decodable, Sendable {
    package var name: String?
    var retentionSeconds: Int?
    /// A null on the wire removes a rule.
    var paging: PagingRule??
    var escalation: EscalationRule??
    var hideContent: Bool?

    private enum CodingKeys: CodingKey {
        case name, retentionSeconds, paging, escalation, hideContent
    }

    var hasSettings: Bool { retentionSeconds != nil || paging != nil || escalation != nil || hideContent != nil }

    init(name: String) { self.name = name }

    package init(from decoder: any Decoder) throws {
        let fields = try decoder.container(keyedBy: CodingKeys.self)
        name = try fields.decodeIfPresent(String.self, forKey: .name)
        retentionSeconds = try fields.decodeIfPresent(Int.self, forKey: .retentionSeconds)
        if fields.contains(.paging) { paging = .some(try fields.decodeIfPresent(PagingRule.self, forKey: .paging)) }
        if fields.contains(.escalation) {
            escalation = .some(try fields.decodeIfPresent(EscalationRule.self, forKey: .escalation))
        }
        hideContent = try fields.decodeIfPresent(Bool.self, forKey: .hideContent)
    }
}

extension Version {
    /// A number that rises with the stamp and the origin, and leaves room for a few such numbers to be added.
    var ordinal: UInt128 {
        UInt128(max(stamp.rawValue, 0)) << 60 | UInt128((UInt64(bitPattern: dot.origin.rawValue) ^ (1 << 63)) >> 4)
    }
}
