import Glibc
import Synchronization
import Testing
import TocsinEventLoop

@Suite(.timeLimit(.minutes(1)))
struct EventLoopTests {
    @Test func workFromAnotherThreadRunsInOrder() async {
        let loop = EventLoop(name: "test")
        defer { loop.stop() }
        let seen = Mutex<[Int]>([])
        for number in 0..<10_000 { loop.execute { seen.withLock { $0.append(number) } } }
        await withCheckedContinuation { continuation in loop.execute { continuation.resume() } }
        #expect(seen.withLock { $0 } == Array(0..<10_000))
    }

    @Test func localWorkDoesNotOvertakeWorkFromAnotherThread() async throws {
        let worker = WorkerThread(name: "test")
        defer { worker.stop() }
        try await onLoop { loop in
            let seen = Mutex<[String]>([])
            let isQueued = Atomic(false)
            worker.submit {
                loop.execute { seen.withLock { $0.append("remote") } }
                isQueued.store(true, ordering: .sequentiallyConsistent)
            }
            while !isQueued.load(ordering: .sequentiallyConsistent) { sched_yield() }
            loop.execute { seen.withLock { $0.append("local") } }
            try await loop.wait { seen.withLock { $0.count == 2 } }
            #expect(seen.withLock { $0 } == ["remote", "local"])
        }
    }

    @Test func endOfTurnWorkFollowsTheTurnsJobsAndMayQueueMore() async {
        await onLoop { loop in
            let seen = Mutex<[String]>([])
            await withCheckedContinuation { continuation in
                loop.atEndOfTurn {
                    seen.withLock { $0.append("end") }
                    loop.atEndOfTurn { continuation.resume() }
                }
                // Queued from end-of-turn work, so that no earlier job can have used up the turn's budget.
                loop.atEndOfTurn {
                    loop.atEndOfTurn { seen.withLock { $0.append("next end") } }
                    loop.execute { seen.withLock { $0.append("job") } }
                }
            }
            #expect(seen.withLock { $0 } == ["end", "job", "next end"])
        }
    }

    @Test func endlessJobsStarveNeitherTimersNorEndOfTurnWork() async {
        await onLoop { loop in
            var pending = 2
            let timer = LoopTimer(loop: loop)
            defer { timer.close() }
            timer.start(after: .milliseconds(5)) { pending -= 1 }
            loop.atEndOfTurn { pending -= 1 }
            while pending > 0 {
                await withUnsafeContinuation { continuation in loop.execute { continuation.resume() } }
            }
        }
    }

    @Test @CoreActor func callbacksAreIsolatedToTheLoopsActor() async {
        let timer = LoopTimer(loop: CoreActor.loop)
        defer { timer.close() }
        await withCheckedContinuation { continuation in
            timer.start(after: .zero) {
                CoreActor.shared.assumeIsolated { _ in continuation.resume() }
            }
        }
        #expect(CoreActor.loop.isCurrent)
    }

    @Test func aTaskMovesBetweenTwoLoops() async {
        await onLoop { first in
            await onLoop { second in #expect(second.isCurrent && !first.isCurrent) }
            #expect(first.isCurrent)
        }
    }

    @Test func sleepNeverReturnsEarly() async {
        await onLoop { loop in
            for _ in 0..<20 {
                let start = SystemClock.monotonic
                await loop.sleep(for: .microseconds(1_500))
                #expect(SystemClock.monotonic - start >= .microseconds(1_500))
            }
        }
    }

    @Test func cancellationEndsASleepOfAnyLength() async {
        let loop = EventLoop(name: "test")
        defer { loop.stop() }
        for pause in 0..<3 {
            let task = Task { await loop.sleep(for: .seconds(Int64.max)) }
            if pause > 0 { await loop.sleep(for: .milliseconds(pause)) }
            task.cancel()
            await task.value
        }
    }

    @Test func aTimerRepeatsUntilStoppedAndIsSilentOnceClosed() async throws {
        try await onLoop { loop in
            var count = 0
            let (repeating, closed) = (LoopTimer(loop: loop), LoopTimer(loop: loop))
            closed.start(after: .zero) { Issue.record("a closed timer fired") }
            closed.close()
            closed.close()
            closed.start(after: .zero) { Issue.record("a closed timer started") }
            repeating.start(after: .zero, repeating: .milliseconds(1)) {
                count += 1
                if count == 3 { repeating.stop() }
            }
            try await loop.wait { count >= 3 }
            await loop.sleep(for: .milliseconds(5))
            #expect(count == 3)
        }
    }

    @Test func aHandleLivesUntilItIsClosed() async throws {
        try await onLoop { loop in
            weak var timer: LoopTimer?
            do {
                let made = LoopTimer(loop: loop)
                timer = made
            }
            #expect(timer != nil)
            timer?.close()
            try await loop.wait { timer == nil }
        }
    }

    @Test func stoppingClosesOpenHandlesAndFreesTheLoop() async throws {
        try await onLoop { observer in
            weak var stopped: EventLoop?
            do {
                let loop = EventLoop(name: "test")
                stopped = loop
                loop.execute {
                    LoopTimer(loop: loop).start(after: .seconds(600)) { _ = loop }
                    _ = try? TCPListener(loop: loop, address: HostPort(host: "127.0.0.1", port: 0)) { $0.close() }
                }
                loop.stop()
                loop.stop()
            }
            try await observer.wait { stopped == nil }
        }
    }

    @Test func aSignalBecomesACallback() async throws {
        try await onLoop { loop in
            var hasFired = false
            let watcher = SignalWatcher(loop: loop, signal: SIGUSR2) { hasFired = true }
            defer { watcher.close() }
            raise(SIGUSR2)
            try await loop.wait { hasFired }
        }
    }

    @Test func aBrokenPipeDoesNotKillTheProcess() async {
        await onLoop { _ in #expect(raise(SIGPIPE) == 0) }
    }
}
