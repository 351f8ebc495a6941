import TocsinCluster
import TocsinEventLoop
import TocsinReplication

/// A clock that moves only when a test turns it.
@CoreActor
package final class ManualClock: NodeClock {
    /// 2027-01-15T08:00:00Z, a Friday.
    package nonisolated static let start: UnixMilliseconds = 1_800_000_000_000

    private struct Repeating {
        let id: Int
        let interval: Duration
        var dueAt: Duration
        let work: @CoreActor () -> Void
    }

    package private(set) var uptime = Duration.seconds(1000)
    /// How far the wall clock is from the true time.
    package var error = Duration.zero
    private var repeating: [Repeating] = []
    private var sleepers: [(dueAt: Duration, continuation: CheckedContinuation<Void, Never>)] = []
    private var lastID = 0

    package init() {}

    /// The true time since the clock was made.
    package var elapsed: Duration { uptime - .seconds(1000) }
    package var now: Moment { Moment(uptime: uptime, wallTime: Self.start + (elapsed + error).milliseconds) }

    package func sleep(for duration: Duration) async {
        await withCheckedContinuation { sleepers.append((uptime + duration, $0)) }
    }

    package func every(_ interval: Duration, _ work: @escaping @CoreActor () -> Void) -> Ticker {
        lastID += 1
        repeating.append(Repeating(id: lastID, interval: interval, dueAt: uptime, work: work))
        return Ticker { [self, lastID] in repeating.removeAll { $0.id == lastID } }
    }

    /// Moves on in steps, and lets all that falls due in each step finish before the next.
    ///
    /// Work that repeats runs at most once in a step. So long steps make a year take no time, and look to the node as
    /// if it had been stalled.
    package func advance(by duration: Duration, step: Duration = ReplicaLimits.tickInterval) async {
        let end = uptime + duration
        await CoreActor.settle()
        while uptime < end {
            uptime = min(uptime + step, end)
            runDueWork()
            await CoreActor.settle()
        }
    }

    /// Stops everything that repeats, as the end of a process would.
    package func stopAll() { repeating = [] }

    /// Lets time pass, and runs nothing.
    func move(by duration: Duration) { uptime += duration }

    func runDueWork() {
        let due = repeating.filter { $0.dueAt <= uptime }
        for index in repeating.indices where repeating[index].dueAt <= uptime {
            repeating[index].dueAt = uptime + repeating[index].interval
        }
        for item in due { item.work() }
        let woken = sleepers.filter { $0.dueAt <= uptime }
        sleepers.removeAll { $0.dueAt <= uptime }
        for sleeper in woken { sleeper.continuation.resume() }
    }
}
