import TocsinReplication

/// How many of one channel's sends in flight are each user's, and the recipients that wait because their user has
/// enough. Without it, one user's devices that never answer would take all the room for sends.
struct UserShares: Sendable {
    struct Turn: Sendable {
        let topic: Scope
        let recipient: RecipientID
    }

    private struct Share {
        var inFlightCount = 0
        var held: ArraySlice<Turn> = []
        /// Unreachable recipients wait apart, since they wait for more room than the others.
        var heldUnreachable: ArraySlice<Turn> = []

        var hasTurns: Bool { !held.isEmpty || !heldUnreachable.isEmpty }
        var isIdle: Bool { inFlightCount == 0 && !hasTurns }

        mutating func release(atMost count: Int) -> [Turn] {
            guard hasTurns else { return [] }
            var released: [Turn] = []
            released.reserveCapacity(2)
            for _ in 0..<min(count, held.count) { released.append(held.removeFirst()) }
            for _ in 0..<min(count, heldUnreachable.count) { released.append(heldUnreachable.removeFirst()) }
            return released
        }
    }

    private var shares: [UInt64: Share] = [:]
    private(set) var inFlightCount = 0

    /// Whether the node has room for sends beyond a user's share.
    var hasSpareRoom: Bool { inFlightCount < DispatchLimits.sendsInFlight / 2 }

    var hasAmpleRoom: Bool { inFlightCount < DispatchLimits.sendsInFlight / 4 }

    func isWithinShare(_ user: UInt64) -> Bool { shares[user]?.inFlightCount ?? 0 < DispatchLimits.sendsPerUser }

    mutating func hold(_ turn: Turn, of user: UInt64, isUnreachable: Bool) {
        if isUnreachable {
            shares[user, default: Share()].heldUnreachable.append(turn)
        } else {
            shares[user, default: Share()].held.append(turn)
        }
    }

    mutating func sendStarted(for user: UInt64) {
        inFlightCount += 1
        shares[user, default: Share()].inFlightCount += 1
    }

    /// Returns the turns to try again: two, so that the user's sends grow in number when there is spare room.
    mutating func sendFinished(for user: UInt64) -> [Turn] {
        inFlightCount -= 1
        return change(shareOf: user) { share in
            invariant(share.inFlightCount > 0, "each send finishes once")
            share.inFlightCount -= 1
            return share.release(atMost: 2)
        }
    }

    /// Returns all the turns of users who are within their share. A turn that was tried again may have had nothing left
    /// to send, and then no finished send would release the rest.
    mutating func releaseTurnsWithinShare() -> [Turn] {
        let users = shares.compactMap { user, share in share.hasTurns && isWithinShare(user) ? user : nil }
        return users.sorted().flatMap { change(shareOf: $0) { $0.release(atMost: .max) } }
    }

    private mutating func change(shareOf user: UInt64, _ body: (inout Share) -> [Turn]) -> [Turn] {
        guard let index = shares.index(forKey: user) else {
            invariant(false, "a user with sends or turns has a share")
            return []
        }
        let released = body(&shares.values[index])
        if shares.values[index].isIdle { shares.remove(at: index) }
        return released
    }
}
