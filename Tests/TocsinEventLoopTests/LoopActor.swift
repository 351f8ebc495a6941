import TocsinEventLoop

/// Runs a test's body on a loop of its own, where it can own handles.
actor LoopActor {
    let loop = EventLoop(name: "test")

    nonisolated var unownedExecutor: UnownedSerialExecutor { loop.asUnownedSerialExecutor() }

    deinit {
        loop.stop()
    }

    func run(_ body: @Sendable (EventLoop) async throws -> Void) async rethrows {
        try await body(loop)
    }
}

func onLoop(_ body: @Sendable (EventLoop) async throws -> Void) async rethrows {
    try await LoopActor().run(body)
}

struct ConditionNeverHeld: Error {
    let line: Int
}

extension EventLoop {
    func wait(line: Int = #line, until condition: () -> Bool) async throws {
        let deadline = SystemClock.monotonic + .seconds(30)
        while !condition() {
            guard SystemClock.monotonic < deadline else { throw ConditionNeverHeld(line: line) }
            await sleep(for: .milliseconds(1))
        }
    }
}
