import CLibuv
import Synchronization

/// The home of replication, messaging and push. Its code and the libuv callbacks of `loop` share one thread.
@globalActor
package actor CoreActor {
    package static let shared = CoreActor()
    package static let loop = EventLoop(name: "tocsin-core")

    package nonisolated var unownedExecutor: UnownedSerialExecutor {
        Self.loop.asUnownedSerialExecutor()
    }
}

extension CoreActor {
    /// Runs isolated code from a callback that is already on the core loop, without a hop. Traps on any other thread.
    package static func assumeIsolated(_ work: @CoreActor () -> Void) {
        loop.checkIsolated()
        withoutActuallyEscaping(work) { unsafeBitCast($0, to: (() -> Void).self)() }
    }

    /// Makes the core loop run every task of the process that names no other executor, in place of Swift's pool of
    /// threads. Such a task must then never block.
    package nonisolated static func replaceThreadPool() {
        loop.runsPoolJobs.store(true, ordering: .relaxed)
        tocsin_take_pool_jobs { job, _ in CoreActor.loop.enqueue(ExecutorJob(unsafeBitCast(job, to: UnownedJob.self))) }
    }

    /// Starts a task that stays on the core loop. A plain `Task` goes by way of the pool each time a continuation
    /// resumes it, which is slower, and hides it from a test that waits for the loop to be idle.
    @discardableResult
    package static func spawn<Value: Sendable>(_ work: @escaping @CoreActor () async -> Value) -> Task<Value, Never> {
        loop.startTask { await work() }
    }

    /// Runs isolated code at once when the caller is on the core loop, and soon otherwise.
    package static func run(_ work: @escaping @CoreActor () -> Void) {
        if loop.isCurrent { assumeIsolated(work) } else { loop.execute { assumeIsolated(work) } }
    }
}
