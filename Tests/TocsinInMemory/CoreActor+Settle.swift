import TocsinEventLoop

extension CoreActor {
    /// All who wait share one watch. Otherwise each would be the other's work, and the loop would never be idle.
    @CoreActor private static var waiters: [CheckedContinuation<Void, Never>] = []

    /// Returns when every task on the core loop has finished, or waits for a clock or a continuation.
    @CoreActor package static func settle() async {
        await withCheckedContinuation { continuation in
            waiters.append(continuation)
            if waiters.count == 1 { watch() }
        }
    }

    @CoreActor private static func watch() {
        loop.atEndOfTurn {
            guard !loop.hasQueuedWork else { return watch() }
            let done = waiters
            waiters = []
            for waiter in done { waiter.resume() }
        }
    }
}
