import TocsinAccounts
import TocsinEventLoop
import TocsinHTTP
import TocsinModel
import TocsinRecords

/// Keeps one user's requests from using up what all users need.
@CoreActor
final class UserTurns {
    /// A page takes megabytes while it is built, so each user has only a few under way.
    static let readLimit = 8
    static let waitingReadLimit = 20_000
    /// The server takes only so many POST requests at a time, and publishers need them. Others, such as a test push or
    /// a batch of metrics, can take many seconds.
    static let postLimit = 256

    private let reads = UserSemaphores(capacity: readLimit, waitingLimit: waitingReadLimit)
    private let posts = UserSemaphores(capacity: postLimit, waitingLimit: 0)

    /// Where a request of a method that needs a permission waits for its turn. Nil if it need not.
    func queue(for method: String, needing permission: Permission) -> UserSemaphores? {
        if permission == .read, method == "GET" { return reads }
        return permission != .publish && method == "POST" ? posts : nil
    }

    /// Runs a request once it is its turn.
    func take(in queue: UserSemaphores, for user: UserID, _ work: @CoreActor () async throws -> HTTPResponse)
        async throws -> HTTPResponse
    {
        try await queue.run(for: user) { () -> Result<HTTPResponse, any Error> in
            do { return .success(try await work()) } catch { return .failure(error) }
        }.get()
    }
}
