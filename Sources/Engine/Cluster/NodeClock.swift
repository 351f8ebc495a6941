import TocsinEventLoop
import TocsinReplication

/// A node's clocks and timers. The server has the machine's, and tests have one that they turn by hand.
@CoreActor
package protocol NodeClock: AnyObject {
    var now: Moment { get }
    /// Monotonic time. It is the `uptime` of `now`, and cheaper to read.
    var uptime: Duration { get }
    func sleep(for duration: Duration) async
    /// Runs `work` soon, and then after each interval until the ticker is stopped.
    func every(_ interval: Duration, _ work: @escaping @CoreActor () -> Void) -> Ticker
}

/// Work that a clock repeats.
@CoreActor
package struct Ticker {
    package let stop: @CoreActor () -> Void

    package init(stop: @escaping @CoreActor () -> Void) { self.stop = stop }
}

/// The machine's monotonic clock and the core loop's timers, with a wall clock that a drill may have set wrong.
@CoreActor
package final class MachineClock: NodeClock {
    private let wallClock: () -> UnixMilliseconds

    package init(wallClock: @escaping () -> UnixMilliseconds) { self.wallClock = wallClock }

    package var now: Moment { Moment(uptime: SystemClock.monotonic, wallTime: wallClock()) }
    package var uptime: Duration { SystemClock.monotonic }

    package func sleep(for duration: Duration) async { await CoreActor.loop.sleep(for: duration) }

    package func every(_ interval: Duration, _ work: @escaping @CoreActor () -> Void) -> Ticker {
        let timer = LoopTimer(loop: CoreActor.loop)
        timer.start(after: .zero, repeating: interval) { work() }
        return Ticker { timer.close() }
    }
}
