import Synchronization
import Testing
import TocsinEventLoop

@Suite(.timeLimit(.minutes(1)))
struct WorkerThreadTests {
    @Test func workRunsInOrder() async throws {
        let worker = WorkerThread(name: "test")
        defer { worker.stop() }
        let seen = Mutex<[Int]>([])
        for number in 0..<10_000 { worker.submit { seen.withLock { $0.append(number) } } }
        #expect(try await worker.run { seen.withLock { $0 } } == Array(0..<10_000))
    }

    @Test func anErrorReachesTheCaller() async {
        let worker = WorkerThread(name: "test")
        defer { worker.stop() }
        await #expect(throws: CancellationError.self) { try await worker.run { throw CancellationError() } }
    }

    @Test func stoppingFinishesQueuedWorkAndRefusesMore() async {
        let worker = WorkerThread(name: "test")
        await withCheckedContinuation { continuation in
            worker.submit { continuation.resume() }
            worker.stop()
        }
        await #expect(throws: WorkerThread.StoppedError.self) { try await worker.run {} }
    }
}
