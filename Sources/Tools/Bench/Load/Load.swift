import TocsinEventLoop

/// Sends numbered requests down its lanes: as fast as they are answered, or on a schedule.
@CoreActor
final class Load {
    struct Limits {
        var count = Int.max
        var seconds: Int?
        var rate: Int?
        var timeoutMilliseconds: Int
    }

    private struct Flight {
        var number: Int
        var intendedAt: Nanoseconds
        var sentAt: Nanoseconds
    }

    /// A scheduled request may leave this much early, so that the timer's coarseness is not charged to the server.
    private static let lookahead: Nanoseconds = 1_500_000
    private static let timeoutCheckInterval: Nanoseconds = 10_000_000

    /// Holds requests back while it is false. Call `dispatch()` when it may have turned true.
    var maySend: () -> Bool = { true }
    var onReply: (_ number: Int, Reply) -> Void = { _, _ in }

    private(set) var sent = 0
    private(set) var accepted = 0
    private(set) var refused = 0
    private(set) var errors = 0
    private(set) var firstError: String?
    /// Of the accepted requests, from when each should have been sent.
    private(set) var latencies = Histogram()
    /// The longest that one lane tried without success.
    private(set) var longestStall: Nanoseconds = 0
    private(set) var startedAt: Nanoseconds = 0
    private(set) var lastReplyAt: Nanoseconds = 0

    private let lanes: [any Lane]
    private let limits: Limits
    private let prepare: (_ number: Int, _ intendedAt: Nanoseconds) -> (Request, Marker?)
    private var flights: [Flight?]
    private var tryingSince: [Nanoseconds?]
    private var idle: [Int]
    /// Lanes whose last request did not succeed. They wait for the next tick, so that refusals are not a busy loop.
    private var resting: [Int] = []
    private var deadline = Nanoseconds.max
    private var timeoutsCheckedAt: Nanoseconds = 0

    init(lanes: [any Lane], limits: Limits, prepare: @escaping (Int, Nanoseconds) -> (Request, Marker?)) {
        self.lanes = lanes
        self.limits = limits
        self.prepare = prepare
        flights = lanes.map { _ in nil }
        tryingSince = lanes.map { _ in nil }
        idle = lanes.indices.reversed()
    }

    /// Requests that the schedule called for, and for which no lane came free in time.
    var unsent: Int {
        guard let rate = limits.rate, let seconds = limits.seconds else { return 0 }
        return max(0, min(rate * seconds, limits.count) - sent)
    }

    /// Returns when every request has been answered or has timed out, and closes the lanes.
    func run() async throws {
        let timer = LoopTimer(loop: CoreActor.loop)
        defer {
            timer.close()
            for lane in lanes { lane.close() }
            (maySend, onReply) = ({ false }, { _, _ in })
        }
        for (index, lane) in lanes.enumerated() { lane.onReply = { self.finish(lane: index, with: $0) } }
        startedAt = .now
        deadline = limits.seconds.map { startedAt + $0 * .second } ?? .max
        let interval = Duration.milliseconds(limits.rate == nil ? 10 : 1)
        timer.start(after: interval, repeating: interval) { self.tick() }
        dispatch()
        try await poll { (sent >= limits.count || .now >= deadline) && idle.count + resting.count == lanes.count }
        for case let since? in tryingSince { longestStall = max(longestStall, lastReplyAt - since) }
    }

    /// Sends nothing more.
    func stop() {
        deadline = 0
    }

    func dispatch() {
        let now = Nanoseconds.now
        while now < deadline, sent < limits.count, !idle.isEmpty, maySend() {
            let due = limits.rate.map { startedAt + sent * .second / $0 } ?? now
            guard due <= now + Self.lookahead, due < deadline else { return }
            let (lane, flight) = (idle.removeLast(), Flight(number: sent, intendedAt: min(due, now), sentAt: now))
            sent += 1
            flights[lane] = flight
            tryingSince[lane] = tryingSince[lane] ?? now
            let (request, marker) = prepare(flight.number, flight.intendedAt)
            lanes[lane].send(request, marker: marker)
        }
    }

    private func tick() {
        idle += resting
        resting.removeAll(keepingCapacity: true)
        // Taking the lane that came free last would leave the others, and their nodes, unused at a low rate.
        if !idle.isEmpty { idle.swapAt(Int.random(in: idle.indices), idle.count - 1) }
        let now = Nanoseconds.now
        if now - timeoutsCheckedAt >= Self.timeoutCheckInterval {
            timeoutsCheckedAt = now
            let oldest = now - limits.timeoutMilliseconds * .millisecond
            for lane in lanes.indices where flights[lane]?.sentAt ?? now < oldest {
                lanes[lane].abandon()
                finish(lane: lane, with: .failed("no reply within \(limits.timeoutMilliseconds) ms"))
            }
        }
        dispatch()
    }

    private func finish(lane: Int, with reply: Reply) {
        guard let flight = flights[lane].take() else { return }
        lastReplyAt = .now
        switch reply {
        case .accepted:
            accepted += 1
            latencies.record(lastReplyAt - flight.intendedAt)
            longestStall = max(longestStall, lastReplyAt - (tryingSince[lane].take() ?? lastReplyAt))
            idle.append(lane)
        case .refused:
            refused += 1
            resting.append(lane)
        case .failed(let cause):
            errors += 1
            firstError = firstError ?? cause
            resting.append(lane)
        }
        onReply(flight.number, reply)
        dispatch()
    }
}

/// Returns once `condition` holds. Figures come from the times of events, so the pause here is in none of them.
@CoreActor
func poll(until condition: () throws -> Bool) async throws {
    while try !condition() {
        try Task.checkCancellation()
        await CoreActor.loop.sleep(for: .milliseconds(10))
    }
}
