import TocsinModel
import TocsinRecords

// A name that leads to no topic usually makes one. If the caller meant somebody else's topic, that would be a private
// twin, where their messages would reach nobody.
extension UserTopics {
    /// Of a shared topic's name, this many generations are recognized without asking its replicas.
    private static let generationLimit = 32

    /// Why a name that leads to no topic must not make one by the way. Nil if it may.
    func objection(toMaking typed: String) -> Problem? {
        guard !histories.isEmpty || !teamsByName.isEmpty, let name = try? Name(typed, of: "topic") else { return nil }
        if let id = sharedTopic(named: name) {
            return Problem(
                status: 409, code: "topic_is_shared",
                detail: "You have no topic \"\(name.text)\" of your own, and one of that name is shared with you. Use "
                    + "its id, \(id), or subscribe to it with an alias. To have one of your own, create it first.")
        }
        if qualifiedName(in: typed) != nil {
            return .notFound(
                "topic", typed, cure: "Check that you are in that team, and have one of its managers create the topic.")
        }
        guard lostNames.contains(TeamTopic.hash(of: name)) else { return nil }
        return .notFound(
            "topic", typed,
            cure: "It belongs to a team that you are no longer in. To have one of your own, create it first.")
    }

    private func sharedTopic(named name: Name) -> TopicID? {
        let hash = TeamTopic.hash(of: name)
        let shares = memberships.filter { !$0.value.isFromTeam }
        var found = shares.filter { $0.value.team?.topicNameHash == hash }.map(\.key)
        for owner in Set(shares.keys.map(\.owner)) {
            let ids = (0..<Self.generationLimit).map { TopicID(owner: owner, name: name, generation: $0) }
            found += ids.filter { shares[$0] != nil }
        }
        return found.min()
    }
}
