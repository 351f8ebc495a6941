import TocsinModel

/// What one user's client has made of their feed, once it has caught up.
struct FeedCopy {
    let user: String
    let messageIDs: Set<String>
    /// The greatest version of each.
    let incidents: [Incident]
}

/// In the end, every client has all its messages and shows each incident as the nodes do and as the ledger demands.
struct FeedChecker {
    let ledger: Ledger
    let now: Duration

    /// - Parameter lists: The incidents that have not ended, as each node lists them for this user.
    /// - Returns: How many messages the client had to have.
    func check(_ copy: FeedCopy, against lists: [[Incident]]) throws(BrokenPromise) -> Int {
        let live = copy.incidents.filter { $0.state != .resolved }
        for list in lists where Self.summary(of: list) != Self.summary(of: live) {
            throw BrokenPromise(
                .feed, "\(copy.user) has \(Self.summary(of: live)), and a node lists \(Self.summary(of: list))")
        }
        var count = 0
        for topic in ledger.topics where ledger.isSurelyMember(copy.user, of: topic, during: now...now) {
            for key in topic.keys {
                let states = live.filter { $0.topicId == topic.id && $0.key == key.key }.map(\.state)
                try check(states, of: key, in: topic, for: copy.user)
                for notice in key.notices {
                    guard let id = notice.messageID else { continue }
                    count += 1
                    guard copy.messageIDs.contains(id) else {
                        throw BrokenPromise(.feed, "\(copy.user) never got \"\(notice.body)\"")
                    }
                }
            }
        }
        return count
    }

    private func check(_ states: [Incident.State], of key: KeyRecord, in topic: TopicRecord, for user: String)
        throws(BrokenPromise)
    {
        let period = (now - .seconds(2))...now
        if PageChecker(ledger: ledger).unanswered(key, in: topic, during: period) != nil, states != [.open] {
            throw BrokenPromise(.feed, "nothing answered \(key.key), yet \(user) has it as \(states)")
        }
        if QuietChecker(ledger: ledger).isAnswered(key, in: topic, at: now), states.contains(.open) {
            throw BrokenPromise(.feed, "\(key.key) was answered, yet \(user) has it as open")
        }
    }

    private static func summary(of incidents: [Incident]) -> [String] {
        incidents.map { "\($0.key ?? $0.title) \($0.id) \($0.state) \($0.priority)" }.sorted()
    }
}
