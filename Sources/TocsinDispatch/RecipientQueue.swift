import TocsinReplication

/// One node's work for one recipient of one topic.
struct RecipientQueue: Sendable {
    struct Attempt: Sendable {
        enum State: Equatable, Sendable {
            case waiting(until: Duration)
            case inFlight(deadline: Duration)
        }

        let message: Record
        /// Messages with the same value go out one after the other.
        let orderingKey: String?
        var state: State
        var failureCount = 0

        var isInFlight: Bool { if case .inFlight = state { true } else { false } }

        func mustPrecede(_ later: Attempt) -> Bool {
            message.key == later.message.key || (orderingKey != nil && orderingKey == later.orderingKey)
        }
    }

    let id: RecipientID
    var since: Stamp
    var coverage = Coverage()

    /// How far this node has looked through the topic. Nil while the recipient is another node's to serve.
    private(set) var position: Heads?
    /// The position is at the topic's last message, so the next one can be taken as it is committed.
    var isLevel = false
    /// By stamp. Each is a hole in the coverage.
    private(set) var attempts: [Attempt] = []
    private(set) var isUnreachable = false
    /// The recipient stands in the dispatcher's line for a turn to send.
    var isInLine = false
    /// Up to when the standbys have no reason to doubt this node.
    var reassuredUntil = Duration.zero

    /// Until when each other node has said that it is working on the recipient.
    var busyElsewhere: [NodeName: Duration] = [:]
    /// Since when this node has known of work and left it to others.
    var pendingSince: Duration?

    init(_ recipient: Recipient) {
        id = recipient.id
        since = recipient.since
    }

    var isActive: Bool { position != nil }
    var hasRoom: Bool { attempts.count < DispatchLimits.openMessagesPerRecipient }

    /// Loading waits for half of the room, so that a page is not read for the sake of one message.
    var wantsPage: Bool { isActive && !isLevel && attempts.count <= DispatchLimits.openMessagesPerRecipient / 2 }

    func isPending(latest: Heads) -> Bool {
        !coverage.heads.covers(latest) || coverage.holes.contains(where: latest.covers)
    }

    /// The earliest stamp that is owed. A far-future `since` comes from a wrong clock, and must not silence a device.
    func earliestOwed(at now: DispatchTime) -> Stamp {
        HybridClock.isPlausible(since, at: now.time) ? max(since.successor, now.oldestStamp) : now.oldestStamp
    }

    mutating func activate(latest: Heads) {
        let floor = coverage.floor
        position = floor
        isLevel = floor.covers(latest)
        pendingSince = nil
    }

    /// Sends in flight run to their end. The rest stay holes, for whoever serves the recipient next.
    mutating func deactivate() {
        (position, isLevel, isUnreachable) = (nil, false, false)
        attempts.removeAll { !$0.isInFlight }
    }

    /// Deals with the next message of its lane. Returns whether the coverage grew.
    mutating func take(_ stored: StoredRecord, orderingKey: String?, at now: DispatchTime) -> Bool {
        let (message, dot) = (stored.record, stored.record.dot)
        guard let position, !position.covers(dot) else { return false }
        let isKnown = coverage.contains(dot) || attempts.contains { $0.message.dot == dot }
        let isOwed = message.stamp >= earliestOwed(at: now) && !stored.rivals.contains { coverage.contains($0.dot) }
        if isOwed, !isKnown {
            if attempts.isEmpty { reassuredUntil = now.uptime }
            let attempt = Attempt(message: message, orderingKey: orderingKey, state: .waiting(until: now.uptime))
            attempts.insert(attempt, at: attempts.lastIndex { $0.message.stamp <= message.stamp }.map { $0 + 1 } ?? 0)
            coverage.holes.insert(dot)
        }
        pass(dot)
        return !isOwed && !isKnown
    }

    /// Moves past everything up to a place in a lane. What is not being attempted there is gone or not owed.
    mutating func pass(_ dot: Dot) {
        position?.advance(to: dot)
        coverage.heads.advance(to: dot)
        guard coverage.holes.count > attempts.count else { return }
        let open = Set(attempts.map(\.message.dot))
        coverage.holes = coverage.holes.filter { $0.origin != dot.origin || $0 > dot || open.contains($0) }
    }

    mutating func merge(_ other: Coverage) {
        guard other != coverage else { return }
        coverage = coverage.union(other)
        attempts.removeAll { [coverage] in coverage.contains($0.message.dot) && !$0.isInFlight }
    }

    func nextToSend(at now: Duration) -> Int? {
        guard isActive, attempts.count(where: \.isInFlight) < DispatchLimits.sendsInFlightPerRecipient else {
            return nil
        }
        return attempts.indices.first { index in
            guard case .waiting(let until) = attempts[index].state, until <= now else { return false }
            return !attempts.indices.contains { other in
                (other < index || attempts[other].isInFlight) && attempts[other].mustPrecede(attempts[index])
            }
        }
    }

    mutating func startSending(_ index: Int, at now: Duration) -> Record {
        attempts[index].state = .inFlight(deadline: now + DispatchLimits.sendTimeout)
        return attempts[index].message
    }

    mutating func sendFinished(_ message: Record, _ outcome: SendOutcome, at now: Duration) {
        guard let index = attempts.firstIndex(where: { $0.message.dot == message.dot && $0.isInFlight }) else { return }
        isUnreachable = outcome == .unreachable
        switch outcome {
        case .delivered, .abandoned:
            // A twin is covered only now. Covered any earlier, each twin could excuse the other on another node.
            for attempt in attempts where attempt.message.key == message.key {
                coverage.holes.remove(attempt.message.dot)
            }
            attempts.removeAll { $0.message.key == message.key }
        case .deferred(let requested):
            retry(index, notBefore: min(requested ?? .zero, DispatchLimits.longestRequestedDelay), at: now)
        case .unreachable:
            retry(index, notBefore: .zero, at: now)
        }
    }

    /// Gives up the messages that have grown too old. Returns whether there were any.
    mutating func dropStale(at now: DispatchTime) -> Bool {
        let earliest = earliestOwed(at: now)
        guard let oldest = attempts.first, oldest.message.stamp < earliest, !oldest.isInFlight else { return false }
        let isStale = { (attempt: Attempt) in attempt.message.stamp < earliest && !attempt.isInFlight }
        coverage.holes.subtract(attempts.filter(isStale).map(\.message.dot))
        attempts.removeAll(where: isStale)
        return true
    }

    /// Until when this node can claim to be working on the recipient, if it can.
    func busyUntil(at now: Duration) -> Duration? {
        guard !isUnreachable, isActive || !attempts.isEmpty else { return nil }
        return attempts.reduce(now) { latest, attempt in
            switch attempt.state {
            case .waiting(let end), .inFlight(let end): max(latest, end)
            }
        }
    }

    private mutating func retry(_ index: Int, notBefore requested: Duration, at now: Duration) {
        guard isActive, !coverage.contains(attempts[index].message.dot) else {
            attempts.remove(at: index)
            return
        }
        let backoff = DispatchLimits.firstRetryDelay * (1 << min(attempts[index].failureCount, 16))
        attempts[index].failureCount += 1
        attempts[index].state = .waiting(until: now + max(requested, min(backoff, DispatchLimits.longestRetryDelay)))
    }
}
