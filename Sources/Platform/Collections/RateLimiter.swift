/// A token bucket for each key, in bounded memory.
package struct RateLimiter<Key: Hashable> {
    /// With this many keys, the fullest buckets are forgotten, which forgives the least.
    static var keyLimit: Int { 100_000 }

    private let interval: Duration
    private let burst: Int
    /// When each bucket will be full again.
    private var fullAt: [Key: Duration] = [:]

    package init(interval: Duration, burst: Int) {
        self.interval = interval
        self.burst = burst
    }

    package func hasRoom(for key: Key, at now: Duration) -> Bool {
        (fullAt[key] ?? now) - now <= interval * (burst - 1)
    }

    package mutating func take(for key: Key, at now: Duration) -> Bool {
        guard hasRoom(for: key, at: now) else { return false }
        if fullAt.count >= Self.keyLimit {
            let median = fullAt.values.sorted()[fullAt.count / 2]
            fullAt = fullAt.filter { $0.value > max(now, median) }
        }
        fullAt[key] = max(fullAt[key] ?? now, now) + interval
        return true
    }

    package mutating func giveBack(for key: Key) { fullAt[key]? -= interval }
}
