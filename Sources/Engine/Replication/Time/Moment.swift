/// One reading of a node's own two clocks.
package struct Moment: Equatable, Sendable {
    /// Monotonic time from any fixed point. Every timeout is measured by it.
    package var uptime: Duration
    /// The wall clock, which may be wrong and may jump.
    package var wallTime: UnixMilliseconds

    package init(uptime: Duration, wallTime: UnixMilliseconds) {
        self.uptime = uptime
        self.wallTime = wallTime
    }
}

extension Duration {
    package var milliseconds: Int64 {
        Int64(clamping: attoseconds / 1_000_000_000_000_000)
    }
}
