import Glibc
import TocsinDrill
import TocsinEventLoop

/// Runs drills in front of a person: their timelines go to standard error, and their results to standard output.
@CoreActor
final class DrillConsole {
    private static let frameInterval = Duration.milliseconds(200)

    private(set) var reports: [Report] = []
    private var interruption: Int32?
    private let printsJSON: Bool
    private var watchers: [SignalWatcher] = []
    private var running: (drill: any Drill, task: Task<Report, any Error>)?

    init(printsJSON: Bool) {
        self.printsJSON = printsJSON
        watchers = [SIGINT, SIGTERM, SIGHUP].map { signal in
            SignalWatcher(loop: CoreActor.loop, signal: signal) { self.interrupt(by: signal) }
        }
    }

    var isInterrupted: Bool { interruption != nil }

    var exitStatus: Int32 {
        reports.allSatisfy(\.verdict.isKept) ? interruption.map { 128 + $0 } ?? 0 : 1
    }

    /// Returns once the drill has cleaned up. One that was interrupted has no report.
    func show(_ drill: any Drill) async throws {
        let task = Task { try await drill.run() }
        running = (drill, task)
        var timeline = LiveTimeline(printable: \.printable)
        let frames = Task {
            while !Task.isCancelled {
                await CoreActor.loop.sleep(for: Self.frameInterval)
                Terminal.errors.write(timeline.update(drill.history, size: Self.terminalSize))
            }
        }
        let result = await task.result
        frames.cancel()
        await frames.value
        Terminal.errors.write(isInterrupted ? "Interrupted.\n" : "\n")
        if isInterrupted, case .failure = result { return }
        let report = try result.get()
        reports.append(report)
        if printsJSON { Terminal.output.write(report.json + "\n") }
    }

    func summarize() {
        guard !printsJSON, let first = reports.first else { return }
        var table = Table(headings: ["SCENARIO"] + first.figures.map { $0.name.uppercased() } + ["PROMISES"])
        var remarks: [String] = []
        for report in reports {
            let name = report.history.scenario
            table.add([name] + report.figures.map(\.text) + [report.verdict.isKept ? "kept" : "BROKEN"])
            let logs = report.logFolder.map { ["The logs and the history are in \($0)"] } ?? []
            remarks += (report.verdict.broken + report.notes + logs).map { "\(name): \($0)".printable + "\n" }
        }
        Terminal.output.write("\(table)" + (remarks.isEmpty ? "" : "\n") + remarks.joined())
    }

    func close() {
        for watcher in watchers { watcher.close() }
    }

    private func interrupt(by signal: Int32) {
        guard running?.drill.endEarly() != true else { return }
        interruption = signal
        running?.task.cancel()
    }

    /// Nil unless standard error is a terminal that can redraw.
    private static var terminalSize: (columns: Int, rows: Int)? {
        var size = winsize()
        guard ioctl(Terminal.errors.rawValue, UInt(TIOCGWINSZ), &size) == 0,
            getenv("TERM").map({ String(cString: $0) }) != "dumb"
        else { return nil }
        return (Int(size.ws_col), Int(size.ws_row))
    }
}
