import CJemalloc
import Glibc
import TocsinSimulation

/// What to print if the code under test traps. It is set between seeds, and read only by the signal handler.
nonisolated(unsafe) private var lastWords: [UInt8] = []

@main
enum Simulator {
    static func main() throws {
        let options: Options
        do {
            options = try Options(Array(CommandLine.arguments.dropFirst()))
        } catch {
            complain("tocsin-simulator: \(error)\n\n\(Options.usage)")
            exit(2)
        }
        if options.wantsHelp { return print(Options.usage) }
        if options.measuresGossip { return try measureGossip() }
        // A single seed keeps the runtime's own handler, which prints a backtrace.
        if options.count > 1 { reportTraps() }
        if options.simulatesPaging { try PagingRun(options: options).run() }
        var summary = Summary()
        for seed in options.first..<(options.first + options.count) where summary.failedCount < options.failureLimit {
            let replay = prepare(seed: seed, options: options)
            let log: ((String) -> Void)? = options.traces ? { print($0) } : nil
            let outcome = Simulation.run(seed: UInt64(seed), nodeLimit: options.nodeLimit, log: log)
            summary.add(outcome)
            if let violation = outcome.violation { complain("seed \(seed) failed: \(violation)\n\(replay)") }
        }
        print(summary)
        exit(summary.failedCount == 0 ? 0 : 1)
    }

    /// Sets what a trap in this seed will print, and returns the line that says how to replay it.
    static func prepare(seed: Int, options: Options) -> String {
        let replay = "  replay: \(options.replayCommand(seed: seed))"
        lastWords = Array("seed \(seed) trapped\n\(replay)\n".utf8)
        return replay
    }

    private static func measureGossip() throws {
        print("Sent by an idle node, before framing and TLS:")
        for nodeCount in [3, 10, 25] {
            print("\(nodeCount) nodes: \(try Simulation.idleBytesPerSecond(nodeCount: nodeCount)) bytes/s")
        }
    }

    private static func reportTraps() {
        for number in [SIGILL, SIGTRAP, SIGABRT, SIGSEGV] {
            signal(number) { _ in
                _ = write(STDERR_FILENO, lastWords, lastWords.count)
                _exit(1)
            }
        }
    }

    static func complain(_ text: String) {
        fflush(nil)
        _ = write(STDERR_FILENO, text + "\n", text.utf8.count + 1)
    }
}
