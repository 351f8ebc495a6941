/// Pauses that double, each cut at random so that the clients of a node that died do not all return at once.
struct Backoff {
    let first: Duration
    let longest: Duration
    private var latest: Duration?

    init(first: Duration = .milliseconds(250), longest: Duration = .seconds(30)) {
        self.first = first
        self.longest = longest
    }

    mutating func next() -> Duration {
        let pause = latest.map { min($0 * 2, longest) } ?? first
        latest = pause
        return pause * .random(in: 0.5...1)
    }

    mutating func reset() { latest = nil }
}
