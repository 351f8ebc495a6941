import TocsinAccounts
import TocsinEventLoop
import TocsinModel
import TocsinRecords
import TocsinReplication

/// The ways in which subscribers type a topic: an alias, its id, or its name in other letter case.
@CoreActor
package struct TypedNames {
    static let perUserLimit = 4
    static let lifetime = Duration.seconds(366 * 86400)

    private let records: Records
    private let topics: Topics

    package init(records: Records, topics: Topics) {
        self.records = records
        self.topics = topics
    }

    /// Past the limit, it takes the place of the user's oldest name for the topic.
    package func remember(_ typed: String, for topic: TopicState, by caller: Caller) async throws(Problem) {
        let now = records.time
        let known = try await records.read(Kinds.typedName, of: topic.id, prefix: TypedNameSlot.prefix(of: caller.user))
        let same = known.first { $0.value == typed }
        if let same, now - same.stamp.time < Self.lifetime.milliseconds / 12 { return }
        let slots = (0..<Self.perUserLimit).map { TypedNameSlot(of: caller.user, index: $0) }
        let free = slots.first { slot in !known.contains { $0.name == slot } }
        guard let slot = same?.name ?? free ?? known.min(by: { $0.stamp < $1.stamp })?.name else { return }
        let write = Kinds.typedName.key(topic.id, slot).write(
            typed, at: records.nextStamp(above: known.map(\.stamp).max()), expiry: now + Self.lifetime.milliseconds)
        try await records.write([write], by: caller.author)
    }

    /// The topic's own name, which anybody may be using, and each other that still leads a wanted user to the topic.
    ///
    /// - Parameter isWanted: It is given a user, and their view of the topic.
    package func all(of id: TopicID, where isWanted: (UserID, TopicState) -> Bool) async throws(Problem) -> [String] {
        var names = [try await topics.find(id.description, for: topics.owner(of: id), toDo: .read).name]
        for row in try await records.read(Kinds.typedName, of: id) where !names.contains(row.value) {
            let found = try? await topics.find(row.value, for: Caller(actingFor: row.name.user), toDo: .read)
            if let found, found.id == id, isWanted(row.name.user, found) { names.append(row.value) }
        }
        return names
    }
}
