/// A hybrid logical time: milliseconds since 1970 in the upper 48 bits and a counter in the lower 16.
package struct Stamp: Hashable, Comparable, Sendable {
    package static let zero = Stamp(rawValue: 0)

    package let rawValue: Int64

    package init(rawValue: Int64) { self.rawValue = rawValue }

    /// The first stamp of a millisecond.
    package init(time: UnixMilliseconds) { rawValue = min(max(time, 0), Int64.max >> 16) << 16 }

    package var time: UnixMilliseconds { rawValue >> 16 }
    package var successor: Stamp { Stamp(rawValue: rawValue == .max ? .max : rawValue + 1) }

    package static func < (left: Self, right: Self) -> Bool { left.rawValue < right.rawValue }
}

/// Issues stamps that rise, stay near the time, and exceed every plausible stamp that the node has seen.
package struct HybridClock: Sendable {
    /// A stamp further ahead than this comes from a wrong clock, and is not followed.
    package static let leadLimit = Duration.seconds(60)

    private var latest = Stamp.zero

    mutating func observe(_ stamp: Stamp, at time: UnixMilliseconds) {
        if Self.isPlausible(stamp, at: time) { latest = max(latest, stamp) }
    }

    mutating func next(at time: UnixMilliseconds) -> Stamp {
        // After this node's own clock has been corrected, its earlier stamps are far-future ones too.
        latest = Self.isPlausible(latest, at: time) ? max(latest.successor, Stamp(time: time)) : Stamp(time: time)
        return latest
    }

    package static func isPlausible(_ stamp: Stamp, at time: UnixMilliseconds) -> Bool {
        stamp.time <= time + leadLimit.milliseconds
    }
}
