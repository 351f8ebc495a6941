import CLibuv
import Glibc
import Synchronization

/// A thread that runs a libuv loop, and the executor of the actors that own its handles.
///
/// One turn of the loop runs the I/O callbacks that are due, then queued jobs, then the end-of-turn work.
///
/// `@unchecked Sendable`: other threads touch only `inbox` and the atomics. The rest belongs to the loop's thread.
package final class EventLoop: SerialExecutor, TaskExecutor, @unchecked Sendable {
    /// Jobs that keep queueing more jobs give way to I/O after this long.
    private static let turnBudgetNanoseconds: UInt64 = 2_000_000
    private static let readBufferBytes = 64 * 1_024

    private enum Work {
        case job(UnownedJob)
        case closure(@Sendable () -> Void)
    }

    private struct Inbox {
        var work: [Work] = []
        var isOpen = true
    }

    let raw = UnsafeMutablePointer<uv_loop_t>.allocate(capacity: 1)
    /// Shared by every connection, since each consumes a read before the next one starts.
    let readBuffer = UnsafeMutableBufferPointer<UInt8>.allocate(capacity: readBufferBytes)

    /// Set by `CoreActor.replaceThreadPool`.
    let runsPoolJobs = Atomic(false)

    private let name: String
    private let thread = Atomic<pthread_t>(0)
    private let inbox = Mutex(Inbox())
    private let inboxHasWork = Atomic(false)
    /// Held while `wakeUp` is used. It is apart from the inbox, which the loop needs as soon as it has been woken.
    private let isWakeUpOpen = Mutex(true)

    private let wakeUp = UnsafeMutablePointer<uv_async_t>.allocate(capacity: 1)
    private let beforePolling = UnsafeMutablePointer<uv_prepare_t>.allocate(capacity: 1)
    /// While it is active, libuv polls without blocking.
    private let stayAwake = UnsafeMutablePointer<uv_idle_t>.allocate(capacity: 1)

    /// Without a budget, a turn lasts until no work is left, so the order of work does not depend on the machine's speed.
    /// Only a simulation, which has no I/O to give way to, should turn it off. Set it on the loop's thread.
    package var hasTurnBudget = true

    private var ready: [Work] = []
    private var endOfTurn: [() -> Void] = []
    /// End-of-turn work that has been taken from its queue and has not begun.
    private var restOfBatchCount = 0

    /// Starts the loop's thread, which runs until `stop()`.
    package init(name: String) {
        self.name = name
        signal(SIGPIPE, SIG_IGN)
        var status = uv_loop_init(raw)
        if status == 0 { status = uv_async_init(raw, wakeUp, nil) }
        guard status == 0 else { fatalError("Cannot start the event loop \(name): \(describe(status: status))") }
        uv_idle_init(raw, stayAwake)
        uv_prepare_init(raw, beforePolling)
        wakeUp.pointee.data = nil
        stayAwake.pointee.data = nil
        beforePolling.pointee.data = nil
        raw.pointee.data = Unmanaged.passUnretained(self).toOpaque()
        uv_prepare_start(beforePolling) { EventLoop.running($0?.pointee.loop)?.finishTurn() }
        NamedThread.start(name: name) { self.run() }
    }

    deinit {
        wakeUp.deallocate()
        beforePolling.deallocate()
        stayAwake.deallocate()
        readBuffer.deallocate()
        raw.deallocate()
    }

    /// Whether the caller is on the loop's thread.
    package var isCurrent: Bool {
        thread.load(ordering: .relaxed) == pthread_self()
    }

    /// Starts a task that stays on this loop. It prefers the loop as its executor unless that runs the pool's jobs
    /// anyway, since with a preference every `await` takes a lock.
    @discardableResult
    package func startTask<Value: Sendable>(_ work: sending @escaping @isolated(any) () async -> Value) -> Task<
        Value, Never
    > {
        if runsPoolJobs.load(ordering: .relaxed) { return Task(operation: work) }
        return Task(executorPreference: self, operation: work)
    }

    /// Runs `work` on the loop, after everything queued before it. Callable from any thread.
    package func execute(_ work: @escaping @Sendable () -> Void) {
        submit(.closure(work))
    }

    /// Runs `work` after this turn's I/O callbacks and the jobs they queued, before the loop blocks.
    /// Callable only on the loop's thread.
    package func atEndOfTurn(_ work: @escaping () -> Void) {
        checkIsolated()
        endOfTurn.append(work)
    }

    /// Whether any other job or end-of-turn work waits to run. Callable only from end-of-turn work.
    package var hasQueuedWork: Bool {
        !ready.isEmpty || !endOfTurn.isEmpty || restOfBatchCount > 0 || inboxHasWork.load(ordering: .relaxed)
    }

    /// Ends the thread after the work already queued, and closes the handles still open. Later work never runs.
    package func stop() {
        execute { uv_stop(self.raw) }
    }

    package func enqueue(_ job: consuming ExecutorJob) {
        submit(.job(UnownedJob(job)))
    }

    package func asUnownedSerialExecutor() -> UnownedSerialExecutor {
        UnownedSerialExecutor(ordinary: self)
    }

    package func asUnownedTaskExecutor() -> UnownedTaskExecutor {
        UnownedTaskExecutor(ordinary: self)
    }

    package func checkIsolated() {
        precondition(isCurrent, "Expected to run on the event loop \(name)")
    }

    package func isIsolatingCurrentContext() -> Bool? {
        isCurrent
    }

    static func running(_ raw: UnsafeMutablePointer<uv_loop_t>?) -> EventLoop? {
        raw?.pointee.data.map { Unmanaged<EventLoop>.fromOpaque($0).takeUnretainedValue() }
    }

    private func submit(_ work: Work) {
        if isCurrent {
            // What other threads have already queued must stay ahead of this.
            collectInbox()
            ready.append(work)
            return
        }
        let isFirst = inbox.withLock { inbox in
            guard inbox.isOpen else { return false }
            inbox.work.append(work)
            inboxHasWork.store(true, ordering: .sequentiallyConsistent)
            return inbox.work.count == 1
        }
        guard isFirst else { return }
        isWakeUpOpen.withLock { if $0 { uv_async_send(wakeUp) } }
    }

    private func collectInbox() {
        guard inboxHasWork.load(ordering: .sequentiallyConsistent) else { return }
        inbox.withLock { inbox in
            ready.append(contentsOf: inbox.work)
            inbox.work.removeAll(keepingCapacity: true)
            inboxHasWork.store(false, ordering: .sequentiallyConsistent)
        }
    }

    private func finishTurn() {
        collectInbox()
        let deadline = uv_hrtime() + Self.turnBudgetNanoseconds
        var hasTime = true
        while hasTime, !ready.isEmpty || !endOfTurn.isEmpty {
            runReadyWork()
            hasTime = !hasTurnBudget || uv_hrtime() < deadline
            if ready.isEmpty || !hasTime { runEndOfTurnWork() }
        }
        if ready.isEmpty, endOfTurn.isEmpty {
            uv_idle_stop(stayAwake)
        } else {
            uv_idle_start(stayAwake) { _ in }
        }
        // libuv works out how long it may block from its cached time.
        uv_update_time(raw)
    }

    private func runReadyWork() {
        var batch: [Work] = []
        swap(&batch, &ready)
        for work in batch {
            switch work {
            case .job(let job) where runsPoolJobs.load(ordering: .relaxed):
                job.runSynchronously(on: asUnownedSerialExecutor())
            case .job(let job):
                job.runSynchronously(isolatedTo: asUnownedSerialExecutor(), taskExecutor: asUnownedTaskExecutor())
            case .closure(let closure): closure()
            }
        }
        batch.removeAll(keepingCapacity: true)
        if ready.isEmpty { ready = batch }
    }

    private func runEndOfTurnWork() {
        var batch: [() -> Void] = []
        swap(&batch, &endOfTurn)
        restOfBatchCount = batch.count
        for work in batch {
            restOfBatchCount -= 1
            work()
        }
        batch.removeAll(keepingCapacity: true)
        if endOfTurn.isEmpty { endOfTurn = batch }
    }

    private func run() {
        thread.store(pthread_self(), ordering: .relaxed)
        uv_run(raw, UV_RUN_DEFAULT)
        inbox.withLock { $0 = Inbox(isOpen: false) }
        isWakeUpOpen.withLock { $0 = false }
        uv_walk(raw, { handle, _ in closeAbandoned(handle) }, nil)
        uv_run(raw, UV_RUN_DEFAULT)
        uv_loop_close(raw)
        ready = []
        endOfTurn = []
        // The system reuses thread identifiers.
        thread.store(0, ordering: .relaxed)
    }
}
