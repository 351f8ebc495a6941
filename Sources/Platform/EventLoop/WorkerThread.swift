import Glibc
import Synchronization

/// A thread for work that blocks, such as a disk flush. It runs one piece at a time, in the order submitted.
///
/// The queue has no limit of its own: each submitter bounds the work that it has outstanding.
package final class WorkerThread: Sendable {
    /// Thrown by `run` once the thread has been stopped.
    package struct StoppedError: Error, CustomStringConvertible {
        package let description: String
    }

    private struct Queue {
        var work: [@Sendable () -> Void] = []
        var isStopped = false
    }

    private let name: String
    private let queue = Mutex(Queue())
    // A POSIX semaphore is made to be shared between threads.
    private nonisolated(unsafe) let wakeUp = UnsafeMutablePointer<sem_t>.allocate(capacity: 1)

    package init(name: String) {
        self.name = name
        sem_init(wakeUp, 0, 0)
        NamedThread.start(name: name) { self.serve() }
    }

    deinit {
        sem_destroy(wakeUp)
        wakeUp.deallocate()
    }

    /// Queues `work` from any thread. After `stop()` it is dropped.
    package func submit(_ work: @escaping @Sendable () -> Void) {
        _ = offer(work)
    }

    /// Runs `work` on the thread and returns its result. Cancelling the task does not interrupt it.
    package func run<T: Sendable>(_ work: @escaping @Sendable () throws -> T) async throws -> T {
        try await withCheckedThrowingContinuation { continuation in
            if !offer({ continuation.resume(with: Result(catching: work)) }) {
                continuation.resume(throwing: StoppedError(description: "the thread \(name) has stopped"))
            }
        }
    }

    /// Ends the thread once the work already queued is done. Does not wait for that.
    package func stop() {
        queue.withLock { $0.isStopped = true }
        sem_post(wakeUp)
    }

    private func offer(_ work: @escaping @Sendable () -> Void) -> Bool {
        let count: Int? = queue.withLock { queue in
            guard !queue.isStopped else { return nil }
            queue.work.append(work)
            return queue.work.count
        }
        // Woken while the lock is held, the thread may take this one's core and spin on that lock.
        if count == 1 { sem_post(wakeUp) }
        return count != nil
    }

    private func serve() {
        while true {
            sem_wait(wakeUp)
            let taken = queue.withLock { queue in
                defer { queue.work = [] }
                return queue
            }
            for work in taken.work { work() }
            if taken.isStopped { return }
        }
    }
}
