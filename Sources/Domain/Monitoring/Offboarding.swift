import TocsinAccounts
import TocsinEventLoop
import TocsinModel
import TocsinPaging
import TocsinRecords
import TocsinTopics
import TocsinUnicode

/// Sees to it that nothing falls silent unnoticed when a user is disabled or deleted.
@CoreActor
package struct Offboarding {
    private let users: Users
    private let tokens: Tokens
    private let topics: Topics
    private let sharing: Sharing
    private let rules: Rules
    private let publisher: Publisher

    package init(users: Users, tokens: Tokens, topics: Topics, sharing: Sharing, rules: Rules, publisher: Publisher) {
        self.users = users
        self.tokens = tokens
        self.topics = topics
        self.sharing = sharing
        self.rules = rules
        self.publisher = publisher
    }

    /// Lists what has stopped with a user who is disabled by now. It never fails, since disabling must always work.
    ///
    /// - Parameter tellsMembers: Publishes a notice in each topic where others depended on the user.
    package func review(_ user: UserID, tellsMembers: Bool, by _: Operator) async -> Dependents {
        var stopped = Dependents()
        stopped.tokens = tokens.senders(of: user)
        do {
            let all = try await topics.all(for: Caller(actingFor: user), toDo: .publish)
            let paused = Dictionary(grouping: try await rules.states(dependingOn: user, in: all.map(\.id))) {
                $0.id.topic
            }
            let limits = Set(stopped.tokens.flatMap { $0.topics ?? [] })
            for topic in all {
                let names = (paused[topic.id] ?? []).map(\.watcher.name).sorted()
                stopped.rules += names.map { Dependents.Rule(name: $0, topic: topic.named) }
                let isOwn = sharing.personalOwner(of: topic.id) == user
                guard !isOwn || hasMembers(topic.id) else { continue }
                if isOwn { stopped.sharedTopics.append(topic.named) }
                guard tellsMembers, isOwn || !names.isEmpty || limits.contains(topic.idText) else { continue }
                let wasTold = await tell(topic, of: user, isOwner: isOwn, pausedRules: names)
                if !wasTold { stopped.incomplete = true }
            }
        } catch {
            stopped.incomplete = true
        }
        return stopped
    }

    /// A user whose topics have other members is deleted only with `isForced`.
    package func delete(_ reference: String, isForced: Bool, by proof: Operator, copies: CopyCount)
        async throws(Problem)
    {
        let user = try users.find(reference).id
        if !isForced {
            let shared = try await topics.own(of: user).filter { hasMembers($0.id) }
            guard shared.isEmpty else {
                throw Problem(
                    status: 409, code: "user_has_shared_topics",
                    detail: "Other people use topics that would be deleted with this user: "
                        + "\(Topics.list(shared.map(\.named))). Give them to a team first, or insist with \"force\".")
            }
        }
        try await users.delete(user.description, by: proof, copies: copies)
    }

    private func hasMembers(_ topic: TopicID) -> Bool { !sharing.memberships(of: topic).isEmpty }

    private func tell(_ topic: TopicState, of user: UserID, isOwner: Bool, pausedRules: [String]) async -> Bool {
        let name = users[user]?.name ?? user.description
        var sentences = ["Senders that use their tokens can no longer publish here."]
        if !pausedRules.isEmpty { sentences.append("These rules are paused: \(pausedRules.joined(separator: ", ")).") }
        if isOwner { sentences.append("They own this topic. Ask the operator to give it to a team.") }
        let notice = MessageDraft(
            title: "\(name) has been disabled".cut(toByteCount: MessageLimits.titleBytes),
            body: sentences.joined(separator: " ").cut(toByteCount: MessageLimits.bodyBytes), tags: ["tocsin"])
        return (try? await publisher.publish(notice: notice, to: topic)) != nil
    }
}
