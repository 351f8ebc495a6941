import TocsinEventLoop
import TocsinModel

/// A semaphore for each user who has work under way, so that nobody waits for another user's.
@CoreActor
package final class UserSemaphores {
    private let capacity: Int
    private let waitingLimit: Int
    private var semaphores: [UserID: AsyncSemaphore] = [:]

    /// Both limits are for each user. See `AsyncSemaphore`.
    package init(capacity: Int, waitingLimit: Int) {
        self.capacity = capacity
        self.waitingLimit = waitingLimit
    }

    package func run<Value>(for user: UserID, weight: Int = 1, _ work: @CoreActor () async throws(Problem) -> Value)
        async throws(Problem) -> Value
    {
        let semaphore = semaphores[user] ?? AsyncSemaphore(capacity: capacity, waitingLimit: waitingLimit)
        semaphores[user] = semaphore
        defer { if semaphore.isIdle { semaphores[user] = nil } }
        return try await semaphore.run(weight: max(weight, 1), work)
    }
}
