import TocsinEventLoop
import TocsinHTTP
import TocsinModel
import TocsinRecords

/// A page takes megabytes while it is built, so each user has only a few under way. Nobody waits for another user's.
@CoreActor
final class ReadTurns {
    static let concurrencyLimit = 8
    static let waitingLimit = 20_000

    private var semaphores: [UserID: AsyncSemaphore] = [:]

    func take(for user: UserID, _ read: @CoreActor () async throws -> HTTPResponse) async throws -> HTTPResponse {
        let semaphore =
            semaphores[user] ?? AsyncSemaphore(capacity: Self.concurrencyLimit, waitingLimit: Self.waitingLimit)
        semaphores[user] = semaphore
        defer { if semaphore.isIdle { semaphores[user] = nil } }
        return try await semaphore.run { () -> Result<HTTPResponse, any Error> in
            do { return .success(try await read()) } catch { return .failure(error) }
        }.get()
    }
}
