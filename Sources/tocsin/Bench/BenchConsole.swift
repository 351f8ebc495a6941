import Glibc
import TocsinBench
import TocsinEventLoop

/// Shows a load test's progress on standard error, and ends the test on a signal.
@CoreActor
final class BenchConsole {
    private(set) var interruption: Int32?
    private var watchers: [SignalWatcher] = []
    private var task: Task<[Figures], any Error>?

    init() {
        watchers = [SIGINT, SIGTERM, SIGHUP].map { signal in
            SignalWatcher(loop: CoreActor.loop, signal: signal) {
                self.interruption = signal
                self.task?.cancel()
            }
        }
    }

    func show(progress: @escaping () -> String, of work: @escaping @CoreActor () async throws -> [Figures]) async
        -> Result<[Figures], any Error>
    {
        let redraws = isatty(Terminal.errors.rawValue) == 1 && getenv("TERM").map { String(cString: $0) } != "dumb"
        let (eraser, ending) = redraws ? ("\r\u{1B}[K", "") : ("", "\n")
        let interval = Duration.milliseconds(redraws ? 250 : 1_000)
        let timer = LoopTimer(loop: CoreActor.loop)
        timer.start(after: interval, repeating: interval) { Terminal.errors.write(eraser + progress() + ending) }
        defer {
            timer.close()
            Terminal.errors.write(eraser)
        }
        let task = Task { try await work() }
        self.task = task
        return await task.result
    }

    func close() {
        for watcher in watchers { watcher.close() }
    }
}
