import TocsinEventLoop
import TocsinModel
import TocsinPaging
import TocsinReplication

/// Runs the whole domain on a `MemoryCluster` under the faults and the workload that a seed chooses, and checks promises
/// 6, 7 and 8.
///
/// A seed replays exactly only if nothing else runs on the core loop, the loop has no turn budget, and the process has
/// `SWIFT_DETERMINISTIC_HASHING` set. `tocsin-simulator --paging` sees to all three.
@CoreActor
package enum PagingSimulation {
    package struct Outcome: Sendable {
        package var broken: BrokenPromise?
        /// What happened and what was checked, by name.
        package var counts: [String: Int] = [:]
        package var traceHash: UInt64 = 0
    }

    private static let busyTime = Duration.seconds(60)
    /// Long enough for late pushes to be retried, and for the last lost page to run out.
    private static let lastCalm = Duration.seconds(20)

    package static func run(seed: UInt64, log: (@Sendable (String) -> Void)? = nil) async -> Outcome {
        var outcome = Outcome()
        var world: World?
        do {
            let made = try await World(seed: seed, log: log)
            world = made
            try await run(in: made)
        } catch {
            outcome.broken = error as? BrokenPromise ?? BrokenPromise(.driver, "\(error)")
        }
        guard let world else { return outcome }
        await world.cluster.shutDown()
        world.add(Int(world.now / .seconds(1)), to: "simulated seconds")
        outcome.counts = world.counts
        outcome.traceHash = world.trace.value
        return outcome
    }

    private static func run(in world: World) async throws {
        let workload = try await Workload(world)
        let faults = ClusterFaults(world)
        while world.now < busyTime {
            try await faults.act()
            workload.act()
            await world.turn()
        }
        faults.isOver = true
        try await idle(world, faults) { faults.isCalm && !workload.readers.contains(where: \.isBusy) }
        if world.chance(25) {
            try await faults.loseNode()
            try await idle(world, faults) { faults.isCalm }
        }
        let end = world.now + lastCalm
        try await idle(world, faults) { world.now >= end }
        faults.endCalm()

        let ledger = world.ledger
        world.add(try AccessChecker(ledger: ledger).check(), to: "checked: access")
        world.add(try PageChecker(ledger: ledger).check(), to: "checked: page")
        world.add(try QuietChecker(ledger: ledger).check(), to: "checked: quiet")
        world.add(try ReportChecker(ledger: ledger).check(), to: "checked: report")
        for reader in workload.readers { try await checkFeed(of: reader, in: world) }
    }

    private static func idle(_ world: World, _ faults: ClusterFaults, until isDone: () -> Bool) async throws {
        let deadline = world.now + .seconds(120)
        while !isDone() {
            guard world.now < deadline else { throw BrokenPromise(.driver, "the cluster does not come to rest") }
            try await faults.act()
            await world.turn()
        }
    }

    private static func checkFeed(of reader: FeedReader, in world: World) async throws {
        let running = world.cluster.machines.filter { $0.domain != nil }
        guard let machine = world.pick(running) else { return }
        let (copy, lists) = try await world.cluster.run {
            let copy = try await reader.catchUp(at: machine)
            var lists: [[Incident]] = []
            for domain in running.compactMap(\.domain) {
                let page = try await domain.incidents.page(
                    in: nil, states: [.open, .acknowledged, .snoozed], for: reader.caller, page: nil, limit: 100)
                lists.append(page.items)
            }
            return (copy, lists)
        }
        let count = try FeedChecker(ledger: world.ledger, now: world.now).check(copy, against: lists)
        world.add(count, to: "checked: feed")
    }
}
