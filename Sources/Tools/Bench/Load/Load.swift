import TocsinEventLoop

/// Sends numbered requests through its senders: as fast as they are answered, or on a schedule.
@CoreActor
final class Load {
    struct Limits {
        var count = Int.max
        var seconds: Int?
        var rate: Int?
        var timeoutMilliseconds: Int
    }

    private struct PendingRequest {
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
    /// How long each accepted request took, counted from when it should have been sent.
    private(set) var latencies = LatencyLog()
    /// The longest that one sender tried without success.
    private(set) var longestStall: Nanoseconds = 0
    private(set) var startedAt: Nanoseconds = 0
    private(set) var lastReplyAt: Nanoseconds = 0

    private let senders: [any Sender]
    private let limits: Limits
    private let prepare: (_ number: Int, _ intendedAt: Nanoseconds) -> (Request, Marker?)
    private var pending: [PendingRequest?]
    private var tryingSince: [Nanoseconds?]
    private var idle: [Int]
    /// Senders whose last request did not succeed. They wait for the next tick, so that refusals are not a busy loop.
    private var backingOff: [Int] = []
    private var deadline = Nanoseconds.max
    private var timeoutsCheckedAt: Nanoseconds = 0

    init(senders: [any Sender], limits: Limits, prepare: @escaping (Int, Nanoseconds) -> (Request, Marker?)) {
        self.senders = senders
        self.limits = limits
        self.prepare = prepare
        pending = senders.map { _ in nil }
        tryingSince = senders.map { _ in nil }
        idle = senders.indices.reversed()
    }

    /// Requests that the schedule called for, and for which no sender came free in time.
    var unsent: Int {
        guard let rate = limits.rate, let seconds = limits.seconds else { return 0 }
        return max(0, min(rate * seconds, limits.count) - sent)
    }

    /// Returns when every request has been answered or has timed out, and closes the senders.
    func run() async throws {
        let timer = LoopTimer(loop: CoreActor.loop)
        defer {
            timer.close()
            for sender in senders { sender.close() }
            maySend = { false }
            onReply = { _, _ in }
        }
        for (index, sender) in senders.enumerated() { sender.onReply = { self.finish(sender: index, with: $0) } }
        startedAt = .now
        deadline = limits.seconds.map { startedAt + $0 * .second } ?? .max
        let interval = Duration.milliseconds(limits.rate == nil ? 10 : 1)
        timer.start(after: interval, repeating: interval) { self.tick() }
        dispatch()
        try await poll { (sent >= limits.count || .now >= deadline) && idle.count + backingOff.count == senders.count }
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
            let sender = idle.removeLast()
            let number = sent
            let intendedAt = min(due, now)
            sent += 1
            pending[sender] = PendingRequest(number: number, intendedAt: intendedAt, sentAt: now)
            tryingSince[sender] = tryingSince[sender] ?? now
            let (request, marker) = prepare(number, intendedAt)
            senders[sender].send(request, marker: marker)
        }
    }

    private func tick() {
        idle += backingOff
        backingOff.removeAll(keepingCapacity: true)
        // Taking the sender that came free last would leave the others, and their nodes, unused at a low rate.
        if !idle.isEmpty { idle.swapAt(Int.random(in: idle.indices), idle.count - 1) }
        let now = Nanoseconds.now
        if now - timeoutsCheckedAt >= Self.timeoutCheckInterval {
            timeoutsCheckedAt = now
            let oldest = now - limits.timeoutMilliseconds * .millisecond
            for sender in senders.indices where pending[sender]?.sentAt ?? now < oldest {
                senders[sender].abandon()
                finish(sender: sender, with: .failed("no reply within \(limits.timeoutMilliseconds) ms"))
            }
        }
        dispatch()
    }

    private func finish(sender: Int, with reply: Reply) {
        guard let request = pending[sender].take() else { return }
        lastReplyAt = .now
        switch reply {
        case .accepted:
            accepted += 1
            latencies.record(lastReplyAt - request.intendedAt, at: lastReplyAt)
            longestStall = max(longestStall, lastReplyAt - (tryingSince[sender].take() ?? lastReplyAt))
            idle.append(sender)
        case .refused:
            refused += 1
            backingOff.append(sender)
        case .failed(let cause):
            errors += 1
            firstError = firstError ?? cause
            backingOff.append(sender)
        }
        onReply(request.number, reply)
        dispatch()
    }
}

extension Load.Limits {
    /// The plan's limits, and no more messages than the tracker holds.
    init(_ plan: Plan, tracker: DeliveryTracker?) {
        self.init(
            count: min(plan.messages ?? .max, tracker?.capacity ?? Int(UInt32.max)), seconds: plan.seconds,
            rate: plan.rate, timeoutMilliseconds: plan.timeoutMilliseconds)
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
