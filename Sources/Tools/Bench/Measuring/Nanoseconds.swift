import Glibc

/// Plain integers, because `Duration`'s wide arithmetic would show at a million deliveries a second.
typealias Nanoseconds = Int

extension Nanoseconds {
    static var millisecond: Nanoseconds { 1_000_000 }
    static var second: Nanoseconds { 1_000_000_000 }

    static var now: Nanoseconds {
        var time = timespec()
        clock_gettime(CLOCK_MONOTONIC, &time)
        return time.tv_sec * second + time.tv_nsec
    }

    var inMilliseconds: Double { Double(self) / 1e6 }
    var inSeconds: Double { Double(self) / 1e9 }
}
