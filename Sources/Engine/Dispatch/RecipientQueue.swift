import TocsinReplication

/// One node's work for one recipient of one topic.
struct RecipientQueue: Sendable {
    struct Attempt: Sendable {
        enum State: Equatable, Sendable {
            case waiting(until: Duration)
            case postponed(until: Duration)
            case inFlight(deadline: Duration)

            var end: Duration {
                switch self {
                case .waiting(let end), .postponed(let end), .inFlight(let end): end
                }
            }
        }

        let message: Record
        let traits: MessageTraits
        var state: State
        let isInherited: Bool
        var failureCount = 0

        var isInFlight: Bool { if case .inFlight = state { true } else { false } }
        var isPostponed: Bool { if case .postponed = state { true } else { false } }

        func mustPrecede(_ later: Attempt) -> Bool {
            message.key == later.message.key
                || (traits.orderingKey != nil && traits.orderingKey == later.traits.orderingKey)
        }
    }

    let id: RecipientID
    var since: Stamp
    var channel: Int
    let user: UInt64
    var destination: UInt64?
    var coverage = Coverage()

    /// How far this node has looked through the topic. Nil while the recipient is another node's to serve.
    private(set) var position: Heads?
    /// The position is at the topic's last message, so the next one can be taken as it is committed.
    var isAtLatest = false
    /// Sorted by stamp. Each is a hole in the coverage, unless another node has delivered it while it is in flight.
    private(set) var attempts: [Attempt] = []
    /// Messages that the position has passed and that this node could not read. Each is a hole in the coverage.
    private(set) var unreadable: Set<Dot> = []
    private(set) var isUnreachable = false
    /// The end of the last wait that a provider asked for, of this node or of another.
    var retryAt = Duration.zero
    /// The recipient is in its topic's queue for a turn to send.
    var isQueued = false
    /// Until when the standbys know that this node is working on the recipient.
    var claimedUntil = Duration.zero

    /// Until when each other node has said that it is working on the recipient.
    var busyElsewhere: [NodeName: Duration] = [:]
    /// Since when this node has known of work and left it to others.
    var pendingSince: Duration?

    init(_ recipient: Recipient) {
        id = recipient.id
        since = recipient.since
        channel = recipient.channel
        user = recipient.user
    }

    var isActive: Bool { position != nil }
    @inline(__always) var isSending: Bool { Self.inFlightCount(of: attempts) > 0 }
    @inline(__always) var hasUnsent: Bool { Self.inFlightCount(of: attempts) < attempts.count }
    var hasRoom: Bool { hasRoom(for: 1) }

    /// Loading waits for half of the room, so that a page is not read for the sake of one message.
    var wantsPage: Bool { isActive && !isAtLatest && hasRoom(for: DispatchLimits.openMessagesPerRecipient / 2) }

    private func hasRoom(for count: Int) -> Bool {
        let open = attempts.count + count
        guard open > DispatchLimits.openMessagesPerRecipient else { return true }
        return open <= DispatchLimits.heldMessagesPerRecipient
            && open - attempts.count(where: \.isPostponed) <= DispatchLimits.openMessagesPerRecipient
    }

    func isPending(latest: Heads) -> Bool {
        coverage.holes.contains(where: latest.covers) || !coverage.heads.covers(latest)
    }

    /// The earliest stamp that is owed. A far-future `since` comes from a wrong clock, and must not silence a device.
    func earliestOwed(at now: DispatchTime) -> Stamp {
        HybridClock.isPlausible(since, at: now.time) ? max(since.successor, now.oldestStamp) : now.oldestStamp
    }

    mutating func activate(latest: Heads) {
        let floor = coverage.floor
        position = floor
        unreadable = []
        isAtLatest = floor.covers(latest)
        pendingSince = nil
    }

    /// Goes back to the unreadable messages. Those that wait are dropped, to be read again, if one has been repaired or
    /// if they leave no room for a page.
    mutating func rewind(repaired: [Dot], latest: Heads) {
        if !unreadable.isDisjoint(with: repaired) || !hasRoom(for: DispatchLimits.openMessagesPerRecipient / 2) {
            deactivate()
        }
        activate(latest: latest)
    }

    /// Sends in flight run to their end. The rest stay holes, for whoever serves the recipient next.
    mutating func deactivate() {
        position = nil
        unreadable = []
        isAtLatest = false
        isUnreachable = false
        if !attempts.isEmpty { attempts.removeAll { !$0.isInFlight } }
    }

    /// Deals with the next message of its lane. Returns whether the coverage grew.
    mutating func take(_ stored: StoredRecord, traits: MessageTraits, at now: DispatchTime) -> Bool {
        let message = stored.record
        let dot = stored.record.dot
        guard let position, !position.covers(dot) else { return false }
        let isKnown = coverage.contains(dot) || attempts.contains { $0.message.dot == dot }
        let isOwed = message.stamp >= earliestOwed(at: now) && !stored.rivals.contains { coverage.contains($0.dot) }
        if isOwed, !isKnown {
            if attempts.isEmpty { claimedUntil = now.uptime }
            let isInherited = coverage.holes.contains(dot)
            let start = isInherited ? max(now.uptime, retryAt) : now.uptime
            let attempt = Attempt(
                message: message, traits: traits, state: .waiting(until: start), isInherited: isInherited)
            if traits.isUrgent { resumePostponed(at: now.uptime) { $0.mustPrecede(attempt) } }
            let predecessor = attempts.lastIndex { $0.message.stamp <= message.stamp }
            attempts.insert(attempt, at: predecessor.map { $0 + 1 } ?? 0)
            coverage.holes.insert(dot)
            invariant(attempts.count <= DispatchLimits.heldMessagesPerRecipient, "a recipient's queue is bounded")
        }
        pass(dot)
        return !isOwed && !isKnown
    }

    /// Keeps a damaged message owed while the position moves past it.
    mutating func skip(_ dot: Dot) {
        guard position?.covers(dot) == false, !coverage.contains(dot) else { return }
        unreadable.insert(dot)
        coverage.holes.insert(dot)
        pass(dot)
    }

    /// Moves past everything up to a dot in its lane. What is not being attempted there is gone or not owed.
    mutating func pass(_ dot: Dot) {
        position?.advance(to: dot)
        coverage.heads.advance(to: dot)
        guard coverage.holes.count > attempts.count else { return }
        let open = unreadable.union(attempts.map(\.message.dot))
        coverage.holes = Holes(coverage.holes.filter { $0.origin != dot.origin || $0 > dot || open.contains($0) })
    }

    /// `wider` must contain the present coverage.
    mutating func widenCoverage(to wider: Coverage) {
        invariant(wider.heads.covers(coverage.heads), "a coverage only grows")
        coverage = wider
        if !attempts.isEmpty { attempts.removeAll { wider.contains($0.message.dot) && !$0.isInFlight } }
    }

    /// Ends the postponement of the attempts that match, so that they are decided anew.
    mutating func resumePostponed(at now: Duration, where matches: (Attempt) -> Bool = { _ in true }) {
        for index in attempts.indices where attempts[index].isPostponed && matches(attempts[index]) {
            attempts[index].state = .postponed(until: now)
        }
    }

    // A call that is not inlined would copy the whole queue out of its topic's array.
    @inline(__always)
    func nextToSend(at now: Duration) -> Int? {
        guard !attempts.isEmpty, let position else { return nil }
        // A queue without room for a page sends its first message without reading it again, and so makes room.
        let firstToReread = isAtLatest ? attempts.count : (wantsPage ? 0 : 1)
        return Self.nextToSend(among: attempts, position: position, rereadingFrom: firstToReread, at: now)
    }

    /// After the position has gone back, a message with a key waits until it has been read again, since an earlier one
    /// may have become readable.
    private static func inFlightCount(of attempts: [Attempt]) -> Int {
        attempts.indices.count { attempts[$0].isInFlight }
    }

    private static func nextToSend(
        among attempts: [Attempt], position: Heads, rereadingFrom firstToReread: Int, at now: Duration
    ) -> Int? {
        guard inFlightCount(of: attempts) < DispatchLimits.sendsInFlightPerRecipient else { return nil }
        return attempts.indices.first { index in
            guard !attempts[index].isInFlight, attempts[index].state.end <= now else { return false }
            let mustBeReread = index >= firstToReread && attempts[index].traits.orderingKey != nil
            if mustBeReread, !position.covers(attempts[index].message.dot) { return false }
            return !attempts.indices.contains { other in
                (other < index || attempts[other].isInFlight) && attempts[other].mustPrecede(attempts[index])
            }
        }
    }

    mutating func startSending(_ index: Int, at now: Duration) -> Delivery {
        invariant(isActive, "a node sends only to recipients that it serves")
        invariant(!attempts[index].isInFlight, "a message has one send in flight for each recipient")
        invariant(!coverage.contains(attempts[index].message.dot), "a push that is known to be done is not sent again")
        attempts[index].state = .inFlight(deadline: now + DispatchLimits.sendTimeout)
        return Delivery(
            message: attempts[index].message, recipient: id, channel: channel, user: user, destination: destination,
            attempt: attempts[index].failureCount + 1,
            mayWait: mayWait(index), isInherited: attempts[index].isInherited)
    }

    private func mayWait(_ index: Int) -> Bool {
        attempts[index].traits.orderingKey == nil
            || !attempts[(index + 1)...].contains { $0.traits.isUrgent && attempts[index].mustPrecede($0) }
    }

    mutating func sendFinished(_ message: Record, _ outcome: SendOutcome, at now: Duration) {
        guard let index = attempts.firstIndex(where: { $0.message.dot == message.dot && $0.isInFlight }) else { return }
        switch outcome {
        case .delivered, .abandoned, .deferred: isUnreachable = false
        case .unreachable: isUnreachable = true
        case .postponed: break
        }
        switch outcome {
        case .delivered, .abandoned:
            // A twin is covered only now. Covered any earlier, each twin could excuse the other on another node.
            for index in attempts.indices.reversed() where attempts[index].message.key == message.key {
                coverage.holes.remove(attempts.remove(at: index).message.dot)
            }
        case .deferred(let requested):
            let delay = min(requested ?? .zero, DispatchLimits.longestRequestedDelay)
            if requested != nil { retryAt = max(retryAt, now + delay) }
            retry(index, notBefore: delay, at: now)
        case .postponed(let delay):
            if dropIfObsolete(index) { return }
            attempts[index].state = .postponed(until: mayWait(index) ? now + delay : now)
        case .unreachable:
            retry(index, notBefore: .zero, at: now)
        }
    }

    /// Gives up the messages that have grown too old. Returns whether there were any.
    mutating func dropStale(at now: DispatchTime) -> Bool {
        guard !attempts.isEmpty else { return false }
        let earliest = earliestOwed(at: now)
        guard let oldest = attempts.first, oldest.message.stamp < earliest, !oldest.isInFlight else { return false }
        let isStale = { (attempt: Attempt) in attempt.message.stamp < earliest && !attempt.isInFlight }
        for attempt in attempts where isStale(attempt) { coverage.holes.remove(attempt.message.dot) }
        attempts.removeAll(where: isStale)
        return true
    }

    /// Until when this node can claim to be working on the recipient, if it can. The standbys are about to be told.
    mutating func renewClaim(at now: Duration) -> Duration? {
        claimedUntil = now
        guard !isUnreachable, isActive || !attempts.isEmpty else { return nil }
        for index in attempts.indices { claimedUntil = max(claimedUntil, attempts[index].state.end) }
        return claimedUntil
    }

    /// Renews the claim, and tells whether the recipient is in this state. It then shares the coverage's storage, which
    /// makes the next comparison immediate.
    mutating func joinsRun(_ shared: Coverage, busyUntil: Duration?, retryAt: Duration, at now: Duration) -> Bool {
        guard renewClaim(at: now) == busyUntil, self.retryAt == retryAt, coverage == shared else { return false }
        coverage = shared
        return true
    }

    /// Drops an attempt if another node now serves the recipient or has sent the message. Returns whether it did.
    private mutating func dropIfObsolete(_ index: Int) -> Bool {
        guard !isActive || coverage.contains(attempts[index].message.dot) else { return false }
        attempts.remove(at: index)
        return true
    }

    private mutating func retry(_ index: Int, notBefore requested: Duration, at now: Duration) {
        if dropIfObsolete(index) { return }
        let backoff = DispatchLimits.firstRetryDelay * (1 << min(attempts[index].failureCount, 16))
        attempts[index].failureCount += 1
        attempts[index].state = .waiting(until: now + max(requested, min(backoff, DispatchLimits.longestRetryDelay)))
    }
}
