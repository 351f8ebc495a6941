import TocsinCluster
import TocsinEventLoop
import TocsinModel
import TocsinReplication

/// The ways in which subscribers type a topic: an alias, its id, or its name in other letter case.
@CoreActor
package struct Spellings {
    static let perUserLimit = 4
    static let lifetime = Duration.seconds(366 * 86400)

    private let records: Records
    private let topics: Topics

    package init(node: ClusterNode, topics: Topics) {
        records = Records(node: node)
        self.topics = topics
    }

    /// Past the limit, it takes the place of the user's oldest spelling of the topic.
    package func remember(_ typed: String, for topic: TopicState, by caller: Caller) async throws(Problem) {
        let (scope, value, now) = (topic.id.scope, Array(typed.utf8), records.node.time)
        let known = try await records.call(PrefixCall(RecordKey(.spelling, scope, "\(caller.user).")))
        let same = known.first { $0.value == value }
        if let same, now - same.stamp.time < Self.lifetime.milliseconds / 12 { return }
        let slots = (0..<Self.perUserLimit).map { RecordKey(.spelling, scope, "\(caller.user).\($0)") }
        let free = slots.first { slot in !known.contains { $0.key == slot } }
        guard let key = same?.key ?? free ?? known.min(by: { $0.stamp < $1.stamp })?.key else { return }
        let draft = Draft(
            key: key, stamp: records.node.nextStamp(above: known.map(\.stamp).max()),
            expiry: now + Self.lifetime.milliseconds, value: value)
        try await records.write([draft], to: scope.shard, copies: CopyCount(minimum: 1))
    }

    /// The topic's own name, and each spelling that still leads its user to the topic.
    package func all(of id: TopicID) async throws(Problem) -> [String] {
        var names = [try await topics.find(id.description, for: Caller(reader: id.owner)).name]
        for record in try await records.call(PrefixCall(RecordKey(.spelling, id.scope))) {
            guard !names.contains(record.text), let user = UserID(String(record.key.name.prefix { $0 != "." })),
                (try? await topics.find(record.text, for: Caller(reader: user)))?.id == id
            else { continue }
            names.append(record.text)
        }
        return names
    }
}
