import TocsinEventLoop

/// Polls for a condition. A check that throws counts as "not yet", and its last error is named in the failure.
@CoreActor
package enum Wait {
    /// Long enough that only a fault, and not a busy machine, runs it out.
    package nonisolated static let patience = Duration.seconds(45)
    private static let shortestPause = Duration.milliseconds(5)
    private static let longestPause = Duration.milliseconds(100)

    /// - Parameter expectation: Completes "waited until …". It is evaluated on failure, so it can describe the state.
    package static func until(
        _ expectation: @autoclosure () -> String,
        within timeout: Duration = patience,
        _ condition: @CoreActor () async throws -> Bool
    ) async throws(ToolError) {
        let deadline = SystemClock.monotonic + timeout
        var pause = shortestPause
        while true {
            // Only a check that began after the deadline is final: this process may have stalled during an earlier one.
            let isLastCheck = SystemClock.monotonic >= deadline
            var cause = ""
            do {
                if try await condition() { return }
            } catch {
                cause = "; the last check failed: \(error)"
            }
            guard !Task.isCancelled else { throw ToolError("cancelled while waiting until \(expectation())") }
            guard !isLastCheck else {
                throw ToolError("waited \(timeout) in vain until \(expectation())\(cause)")
            }
            await CoreActor.loop.sleep(for: pause)
            pause = min(pause * 2, longestPause)
        }
    }
}
