import Glibc
import TocsinEventLoop
import TocsinInMemory
import TocsinModel

/// Runs seeds of the paging simulation, a batch in each process image.
///
/// A node that has crashed leaves tasks that never end, so only a new image frees its memory. The first image does
/// nothing but start the second, since hashing can be made deterministic only at a program's start.
struct PagingRun {
    private struct Totals: Codable {
        var seedCount = 0
        var failedCount = 0
        var counts: [String: Int] = [:]
        var traceHash: UInt32 = 0
    }

    private static let batchSize = 100
    /// The variable in which one image hands its totals to the next.
    private static let totalsVariable = "TOCSIN_SIMULATOR_TOTALS"

    let options: Options

    func run() throws -> Never {
        guard let handedOn = getenv(Self.totalsVariable) else { Self.startNextImage(with: Totals()) }
        let totals = try JSON.decode(Totals.self, from: Array(String(cString: handedOn).utf8))
        CoreActor.spawn { await runBatch(after: totals) }
        while true { pause() }
    }

    @CoreActor private func runBatch(after earlier: Totals) async {
        CoreActor.loop.hasTurnBudget = false
        var totals = earlier
        var log: (@Sendable (String) -> Void)?
        if options.traces { log = { print($0, terminator: "") } }
        while totals.seedCount < options.count, totals.failedCount < options.failureLimit {
            if totals.seedCount == earlier.seedCount + Self.batchSize { Self.startNextImage(with: totals) }
            let seed = options.first + totals.seedCount
            let replay = Simulator.prepare(seed: seed, options: options)
            let outcome = await PagingSimulation.run(seed: UInt64(seed), log: log)
            totals.seedCount += 1
            totals.counts.merge(outcome.counts, uniquingKeysWith: +)
            totals.traceHash = totals.traceHash &* 31 &+ UInt32(truncatingIfNeeded: outcome.traceHash)
            guard let broken = outcome.broken else { continue }
            totals.failedCount += 1
            Simulator.complain("seed \(seed) failed: \(broken)\n\(replay)")
        }
        print("seeds \(totals.seedCount), of which \(totals.failedCount) failed")
        for (name, count) in totals.counts.sorted(by: { $0.key < $1.key }) { print(name, count) }
        print("trace", String(totals.traceHash, radix: 16))
        fflush(nil)
        _exit(totals.failedCount == 0 ? 0 : 1)
    }

    private static func startNextImage(with totals: Totals) -> Never {
        setenv("SWIFT_DETERMINISTIC_HASHING", "1", 1)
        setenv(totalsVariable, String(decoding: JSON.encode(totals), as: UTF8.self), 1)
        fflush(nil)
        execv("/proc/self/exe", CommandLine.unsafeArgv)
        Simulator.complain("tocsin-simulator: cannot start itself again: \(String(cString: strerror(errno)))")
        _exit(2)
    }
}
