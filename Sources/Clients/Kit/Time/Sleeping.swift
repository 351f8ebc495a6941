extension Task where Success == Void, Failure == Never {
    /// A task that only waits. Cancelling it wakes whoever has joined it.
    static func sleeper(until deadline: ContinuousClock.Instant) -> Task {
        Task { try? await Task<Never, Never>.sleep(until: deadline) }
    }
}

extension Task {
    /// Waits for the task, and passes a cancellation on to it.
    @discardableResult
    func join() async -> Result<Success, Failure> {
        await withTaskCancellationHandler {
            await result
        } onCancel: {
            cancel()
        }
    }
}

/// Runs `work` until it ends or the deadline cancels it. Returns whether it ended by itself.
func finish(by deadline: ContinuousClock.Instant?, _ work: @escaping @Sendable () async throws -> Void) async throws
    -> Bool
{
    let task = Task { try await work() }
    let timer = deadline.map { deadline in
        Task {
            try await Task.sleep(until: deadline)
            task.cancel()
        }
    }
    defer { timer?.cancel() }
    guard case .failure(let error) = await task.join() else { return true }
    guard task.isCancelled, !Task.isCancelled else { throw error }
    return false
}
