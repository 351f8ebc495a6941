import TocsinAccounts
import TocsinEventLoop
import TocsinModel
import TocsinRecords
import TocsinReplication
import TocsinTopics

/// Who listens to a topic with an app that rings and is no device. They can be paged for as long as it keeps in touch.
@CoreActor
package final class Listeners {
    /// Told of each user whose app has been heard from.
    let changes = Observers<UserID>()

    private let records: Records

    init(records: Records) {
        self.records = records
        records.observe(Kinds.listener) { self.changes.tell($0.owner) }
    }

    package func isListening(_ user: UserID, to topic: TopicID) -> Bool { end(of: user, in: topic) > records.time }

    /// Those that a user is listening to.
    func topics(of user: UserID) -> [TopicID] {
        records.rows(Kinds.listener, of: user).filter { $0.value > records.time }.map(\.name)
    }

    /// Counts the caller as listening for a while. Nothing is written until a quarter of that time has passed.
    package func note(_ caller: Caller, listeningTo topics: [TopicID], for duration: Duration) async throws(Problem) {
        let end = records.time + duration.milliseconds
        let due = topics.filter { self.end(of: caller.user, in: $0) < end - duration.milliseconds / 4 }
        let writes = due.map { topic in
            let key = Kinds.listener.key(caller.user, topic)
            return key.write(end, at: records.nextStamp(above: records.stamp(of: key)), expiry: end)
        }
        try await records.write(writes, by: caller.author)
    }

    private func end(of user: UserID, in topic: TopicID) -> UnixMilliseconds {
        records[Kinds.listener.key(user, topic)]?.value ?? 0
    }
}
