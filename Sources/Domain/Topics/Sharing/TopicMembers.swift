import TocsinAccounts
import TocsinEventLoop
import TocsinModel
import TocsinRecords
import TocsinUnicode

/// What callers may do about a topic's members, and about their own subscription and alias.
@CoreActor
package struct TopicMembers {
    private let records: Records
    private let users: Users
    private let topics: Topics
    private let sharing: Sharing

    package init(records: Records, users: Users, topics: Topics, sharing: Sharing) {
        self.records = records
        self.users = users
        self.topics = topics
        self.sharing = sharing
    }

    /// With the owner.
    package func all(of reference: String, for caller: Caller) async throws(Problem) -> [Member] {
        sharing.members(of: try await topics.find(reference, for: caller, toDo: .read).id)
    }

    package func grant(_ role: Role, to user: String, in reference: String, by caller: Caller, copies: CopyCount)
        async throws(Problem) -> Member
    {
        let topic = try await topics.find(reference, for: caller, toDo: .manage)
        return try await sharing.grant(role, to: user, in: topic.id, by: caller.author, copies: copies)
    }

    /// A manager may remove anybody but the owner, and anybody may leave.
    package func revoke(_ user: String, from reference: String, by caller: Caller, copies: CopyCount)
        async throws(Problem)
    {
        let isLeaving = (try? users.find(user).id) == caller.user
        let topic = try await topics.find(reference, for: caller, toDo: isLeaving ? .changeOwnPart : .manage)
        try await sharing.revoke(try users.find(user).id, from: topic.id, by: caller.author, copies: copies)
    }

    /// An empty alias removes the one that the topic has, and nil leaves it.
    package func setSubscribed(
        _ isOn: Bool, to reference: String, alias: String? = nil, for caller: Caller, copies: CopyCount
    ) async throws(Problem) -> TopicState {
        var topic = try await topics.find(reference, for: caller, toDo: .changeOwnPart)
        if let alias { topic.alias = try await setAlias(alias, of: topic.id, for: caller, copies: copies) }
        let stamp = records.nextStamp()
        topic.subscription = topic.subscription.set(to: isOn, at: stamp)
        if sharing.topics(of: caller.user).owns(topic.id) {
            let write = Kinds.ownerSubscription.key(topic.id).write(topic.subscription, at: stamp)
            try await records.write([write], by: caller.author, copies: copies)
        } else {
            try await sharing.setSubscription(topic.subscription, of: caller.user, to: topic.id, copies: copies)
        }
        return topic
    }

    private func setAlias(_ typed: String, of topic: TopicID, for caller: Caller, copies: CopyCount)
        async throws(Problem) -> String?
    {
        // An alias redirects all of the user's other tokens, which this one could then listen to.
        guard caller.topics == nil else {
            throw .forbidden("A token that is limited to some topics cannot set an alias.")
        }
        let name = typed.isEmpty ? nil : try Name(typed, of: "topic")
        if let name, let holder = sharing.topics(of: caller.user).topicsByAlias[name.folded], holder != topic,
            try await topics.finder.topic(holder, for: caller) != nil
        {
            throw Problem(
                status: 409, code: "alias_taken",
                detail: "That is your alias for \(holder). Choose another, or first DELETE /api/v1/aliases/{name}.")
        }
        try await sharing.setAlias(name, of: topic, for: caller.user, copies: copies)
        return name?.text
    }
}
