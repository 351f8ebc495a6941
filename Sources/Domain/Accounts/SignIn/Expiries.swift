import TocsinEventLoop
import TocsinRecords
import TocsinReplication

/// Tells when credentials that are in use expire, by the cluster's time.
@CoreActor
final class Expiries {
    /// The cluster's time can jump, so it is looked at rather than waited for.
    static let checkInterval = Duration.milliseconds(500)

    private let records: Records
    private let observers: Observers<UserID>
    private var earliest: [UserID: UnixMilliseconds] = [:]
    private var isWatching = false

    init(records: Records, telling observers: Observers<UserID>) {
        self.records = records
        self.observers = observers
    }

    /// Only a user's earliest expiry is kept. Whoever hears of it asks for the later ones again.
    func announce(at expiry: UnixMilliseconds, for user: UserID) {
        earliest[user] = min(earliest[user] ?? expiry, expiry)
        guard !isWatching else { return }
        isWatching = true
        CoreActor.spawn { await self.watch() }
    }

    private func watch() async {
        while !earliest.isEmpty {
            await records.sleep(for: Self.checkInterval)
            let now = records.time
            for user in earliest.filter({ $0.value <= now }).keys {
                earliest[user] = nil
                observers.tell(user)
            }
        }
        isWatching = false
    }
}
