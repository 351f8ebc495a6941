/// The time by the members' median clock, which no single wrong clock can move.
///
/// Between agreements it advances by monotonic time alone. Until the first one, nothing expires.
struct ClusterClock: Sendable {
    /// Two clocks, or a lone clock and its own past, agree when they are this close.
    static let tolerance = Duration.seconds(30)
    /// Peers' readings arrive late, so within this of the median a node's own clock is the better measure. Machines
    /// that are synchronized then stamp their writes in the order in which they happened.
    static let precision = Duration.milliseconds(100)
    /// A clock that has run backwards is followed at once if it is then further behind than this.
    static let delayLimit = Duration.seconds(3)
    /// How far each reading may pull a peer's clock back otherwise.
    static let driftAllowance = Duration.milliseconds(10)

    /// A lone node doubts a clock that starts further than this ahead of the last time that it went by, or behind it.
    static let credibleDowntime = Duration.seconds(86400)
    /// How long it doubts it, which gives time synchronization the chance to set it right.
    static let doubtPeriod = Duration.seconds(15 * 60)

    private enum Basis: Equatable {
        /// Until this uptime in milliseconds, a lone node believes only a clock that is near its own past.
        case none(doubtsUntil: Int64)
        case ownClock(offset: Int64)
        case majority(offset: Int64)
    }

    private var basis: Basis
    /// Where a lone node's clock has jumped to, and the uptime since which it has stayed there.
    private var jump: (offset: Int64, since: Duration)?
    /// The latest time that an earlier process, a peer or this node alone has gone by, as an offset from uptime. The
    /// true time is no earlier.
    private var floorOffset: Int64
    /// Each peer's last wall time, and the best estimate of its wall time less our uptime.
    private var readings: [NodeName: (wallTime: UnixMilliseconds, offset: Int64)] = [:]

    init(lastAgreedTime: UnixMilliseconds, at now: Moment) {
        floorOffset = lastAgreedTime - now.uptime.milliseconds
        // A new node has no past to compare its clock with.
        basis = .none(doubtsUntil: lastAgreedTime > 0 ? (now.uptime + Self.doubtPeriod).milliseconds : 0)
    }

    /// For stamps and for setting expiries. In doubt it errs late, which keeps a message longer.
    func time(at now: Moment) -> UnixMilliseconds {
        switch basis {
        case .none: max(now.wallTime, floorOffset + now.uptime.milliseconds)
        case .ownClock(let offset): max(now.wallTime, offset + now.uptime.milliseconds)
        case .majority(let offset): offset + now.uptime.milliseconds
        }
    }

    /// For judging expiries. In doubt it errs early, which also keeps a message longer.
    func expiryTime(at now: Moment) -> UnixMilliseconds {
        switch basis {
        case .none: 0
        case .ownClock(let offset), .majority(let offset): max(0, offset + now.uptime.milliseconds)
        }
    }

    /// For peers that have no agreed time, so that a clock that is behind does not make them set expiries in the past.
    func earliestTime(at now: Moment) -> UnixMilliseconds {
        if case .none = basis { floorOffset + now.uptime.milliseconds } else { expiryTime(at: now) }
    }

    mutating func peerReported(
        _ peer: NodeName, wallTime: UnixMilliseconds, earliestTime: UnixMilliseconds, at now: Moment
    ) {
        var offset = wallTime - now.uptime.milliseconds
        // Delay only ever makes a clock look slow, so the fastest of the recent readings is the truest. However long
        // it is, it cannot make one run backwards.
        if let earlier = readings[peer] {
            let wasSetBack = wallTime < earlier.wallTime && earlier.offset - offset > Self.delayLimit.milliseconds
            if !wasSetBack { offset = max(offset, earlier.offset - Self.driftAllowance.milliseconds) }
        }
        readings[peer] = (wallTime, offset)
        floorOffset = max(floorOffset, earliestTime - now.uptime.milliseconds)
    }

    mutating func peerLost(_ peer: NodeName) { readings[peer] = nil }

    /// Adopts the members' time if they can be said to have one.
    mutating func review(members: [NodeName], own: NodeName, at now: Moment) {
        let ownOffset = now.wallTime - now.uptime.milliseconds
        guard members != [own] else { return followAlone(ownOffset, at: now) }
        jump = nil
        if case .ownClock(let offset) = basis {
            basis = .none(doubtsUntil: 0)
            floorOffset = max(floorOffset, offset)
        }
        let offsets = members.compactMap { $0 == own ? ownOffset : readings[$0]?.offset }.sorted()
        guard offsets.count > members.count / 2 else { return }
        // The median of three or more lies between two good clocks. Two clocks can only vouch for each other.
        guard offsets.count > 2 || (offsets.count == 2 && Self.agree(offsets[0], offsets[1])) else { return }
        let median = offsets[(offsets.count - 1) / 2]
        basis = .majority(offset: abs(ownOffset - median) <= Self.precision.milliseconds ? ownOffset : median)
    }

    private mutating func followAlone(_ ownOffset: Int64, at now: Moment) {
        switch basis {
        case .none(let doubtsUntil):
            let downtime = ownOffset - floorOffset
            let isCredible = (-Self.tolerance.milliseconds...Self.credibleDowntime.milliseconds).contains(downtime)
            guard isCredible || now.uptime.milliseconds >= doubtsUntil else { return }
            basis = .ownClock(offset: ownOffset)
        case .ownClock(let offset), .majority(let offset):
            let isFollowed = Self.agree(offset, ownOffset) || isCorrection(from: offset, to: ownOffset, at: now)
            if isFollowed { jump = nil }
            basis = .ownClock(offset: isFollowed ? ownOffset : offset)
        }
    }

    /// A jump counts as a correction once it has lasted, if it is small or only shortens the node's last downtime. A
    /// long one forward never does, since following it by mistake would expire everything.
    private mutating func isCorrection(from offset: Int64, to ownOffset: Int64, at now: Moment) -> Bool {
        guard let jump, Self.agree(jump.offset, ownOffset) else {
            self.jump = (ownOffset, now.uptime)
            return false
        }
        let isSmall = abs(ownOffset - offset) <= Self.credibleDowntime.milliseconds
        let isBackWithinDowntime = ownOffset < offset && ownOffset >= floorOffset
        return now.uptime - jump.since >= Self.doubtPeriod && (isSmall || isBackWithinDowntime)
    }

    private static func agree(_ first: Int64, _ second: Int64) -> Bool { abs(first - second) <= tolerance.milliseconds }
}
