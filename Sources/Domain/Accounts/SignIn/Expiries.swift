import TocsinCluster
import TocsinEventLoop
import TocsinModel
import TocsinReplication

/// Tells when credentials that are in use expire, by the cluster's time.
@CoreActor
final class Expiries {
    /// The cluster's time can jump, so it is looked at rather than waited for.
    static let checkInterval = Duration.milliseconds(500)

    var onExpiry: @CoreActor (UserID) -> Void = { _ in }

    private let node: ClusterNode
    private var earliest: [UserID: UnixMilliseconds] = [:]
    private var isWatching = false

    init(node: ClusterNode) { self.node = node }

    func hasPassed(_ expiry: UnixMilliseconds?) -> Bool { expiry.map { $0 <= node.time } ?? false }

    /// Only a user's earliest expiry is kept. Whoever hears of it asks for the later ones again.
    func announce(at expiry: UnixMilliseconds, for user: UserID) {
        earliest[user] = min(earliest[user] ?? expiry, expiry)
        guard !isWatching else { return }
        isWatching = true
        Task { await watch() }
    }

    private func watch() async {
        while !earliest.isEmpty {
            await CoreActor.loop.sleep(for: Self.checkInterval)
            let now = node.time
            for user in earliest.filter({ $0.value <= now }).keys {
                earliest[user] = nil
                onExpiry(user)
            }
        }
        isWatching = false
    }
}

extension Problem {
    static func tokenExpired(at expiry: UnixMilliseconds) -> Problem {
        Problem(
            status: 401, code: "token_expired",
            detail: "The token expired at \(Timestamp(milliseconds: expiry)). Get a new one.")
    }
}
