import CLibuv

/// The machine's two clocks.
package enum SystemClock {
    /// Time since an arbitrary moment. It never goes back and ignores changes to the date.
    package static var monotonic: Duration {
        Duration(attoseconds: Int128(uv_hrtime()) &* 1_000_000_000)
    }

    /// Milliseconds since 1970. It can jump either way.
    package static var wallMilliseconds: Int64 {
        var time = uv_timeval64_t()
        uv_gettimeofday(&time)
        return time.tv_sec * 1_000 + Int64(time.tv_usec) / 1_000
    }
}

extension Duration {
    /// The form that C timers take: never negative, and small enough to add to a clock reading.
    package var timerMilliseconds: Int {
        let century: Int64 = 100 * 365 * 86_400
        guard self > .zero else { return 0 }
        let (seconds, attoseconds) = min(self, .seconds(century)).components
        let attosecondsPerMillisecond: Int64 = 1_000_000_000_000_000
        return Int(seconds * 1_000 + (attoseconds + attosecondsPerMillisecond - 1) / attosecondsPerMillisecond)
    }
}
