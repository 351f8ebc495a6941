import TocsinReplication

/// How many of one channel's sends in flight are each user's, and the recipients that wait because their user has
/// enough. Without it, one user's devices that never answer would take all the room for sends.
struct UserShares: Sendable {
    struct Turn: Sendable {
        let topic: Scope
        let recipient: RecipientID
    }

    /// Unreachable recipients wait apart, since they wait for more room than the others.
    private struct Line: Hashable, Comparable {
        let user: UInt64
        let isUnreachable: Bool

        static func < (left: Self, right: Self) -> Bool {
            left.user == right.user ? !left.isUnreachable && right.isUnreachable : left.user < right.user
        }
    }

    private var inFlightCounts: [UInt64: Int] = [:]
    private var heldTurns: [Line: ArraySlice<Turn>] = [:]
    private(set) var inFlightCount = 0

    /// Whether the node has room for sends beyond a user's share.
    var hasSpareRoom: Bool { inFlightCount < DispatchLimits.sendsInFlight / 2 }

    var hasAmpleRoom: Bool { inFlightCount < DispatchLimits.sendsInFlight / 4 }

    func isWithinShare(_ user: UInt64) -> Bool { inFlightCounts[user, default: 0] < DispatchLimits.sendsPerUser }

    mutating func hold(_ turn: Turn, of user: UInt64, isUnreachable: Bool) {
        heldTurns[Line(user: user, isUnreachable: isUnreachable), default: []].append(turn)
    }

    mutating func sendStarted(for user: UInt64) {
        inFlightCount += 1
        inFlightCounts[user, default: 0] += 1
    }

    /// Returns the turns to try again: two, so that the user's sends grow in number when there is spare room.
    mutating func sendFinished(for user: UInt64) -> [Turn] {
        invariant(inFlightCounts[user] != nil, "each send finishes once")
        inFlightCount -= 1
        let count = inFlightCounts[user, default: 1] - 1
        inFlightCounts[user] = count == 0 ? nil : count
        guard !heldTurns.isEmpty else { return [] }
        return releaseTwo(from: Line(user: user, isUnreachable: false))
            + releaseTwo(from: Line(user: user, isUnreachable: true))
    }

    /// Returns all the turns of users who are within their share. A turn that was tried again may have had nothing left
    /// to send, and then no finished send would release the rest.
    mutating func releaseTurnsWithinShare() -> [Turn] {
        heldTurns.keys.filter { isWithinShare($0.user) }.sorted().flatMap { heldTurns.removeValue(forKey: $0) ?? [] }
    }

    private mutating func releaseTwo(from line: Line) -> [Turn] {
        let released = (0..<2).compactMap { _ in heldTurns[line]?.popFirst() }
        if heldTurns[line]?.isEmpty == true { heldTurns[line] = nil }
        return released
    }
}
