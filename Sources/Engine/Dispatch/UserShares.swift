import TocsinReplication

/// How many of one channel's sends in flight are each user's, and the recipients that wait because their user has
/// enough. Without it, one user's devices that never answer would take all the room for sends.
struct UserShares: Sendable {
    struct Turn: Sendable {
        let topic: Scope
        let recipient: RecipientID
    }

    private struct Share {
        let user: UInt64
        var inFlightCount = 0
        var held: ArraySlice<Turn> = []
        /// Unreachable recipients wait apart, since they wait for more room than the others.
        var heldUnreachable: ArraySlice<Turn> = []

        var hasTurns: Bool { !held.isEmpty || !heldUnreachable.isEmpty }
        var isIdle: Bool { inFlightCount == 0 && !hasTurns }

        mutating func hold(_ turn: Turn, isUnreachable: Bool) {
            if isUnreachable { heldUnreachable.append(turn) } else { held.append(turn) }
        }

        mutating func finishSend() -> [Turn] {
            invariant(inFlightCount > 0, "each send finishes once")
            inFlightCount -= 1
            return release(atMost: 2)
        }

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
    /// The part of a user's share that goes to one server. Its recipients wait here, and not behind another server's.
    private var destinations: [UInt64: Share] = [:]
    private(set) var inFlightCount = 0

    /// Whether the node has room for sends beyond a user's share.
    var hasSpareRoom: Bool { inFlightCount < DispatchLimits.sendsInFlight / 2 }

    var hasRoomForBusyDestinations: Bool { inFlightCount < DispatchLimits.sendsInFlight * 3 / 8 }

    var hasAmpleRoom: Bool { inFlightCount < DispatchLimits.sendsInFlight / 4 }

    func isWithinShare(_ user: UInt64) -> Bool { shares[user]?.inFlightCount ?? 0 < DispatchLimits.sendsPerUser }

    func isBusy(_ destination: UInt64) -> Bool {
        destinations[destination]?.inFlightCount ?? 0 >= DispatchLimits.sendsPerUser
    }

    mutating func hold(_ turn: Turn, of user: UInt64, to destination: UInt64?, isUnreachable: Bool) {
        if let destination {
            destinations[destination, default: Share(user: user)].hold(turn, isUnreachable: isUnreachable)
        } else {
            shares[user, default: Share(user: user)].hold(turn, isUnreachable: isUnreachable)
        }
    }

    mutating func sendStarted(for user: UInt64, to destination: UInt64? = nil) {
        inFlightCount += 1
        shares[user, default: Share(user: user)].inFlightCount += 1
        if let destination { destinations[destination, default: Share(user: user)].inFlightCount += 1 }
    }

    /// Returns the turns to try again: two, so that the user's sends grow in number when there is spare room.
    mutating func sendFinished(for user: UInt64, to destination: UInt64?) -> [Turn] {
        inFlightCount -= 1
        let released = Self.change(user, in: &shares) { $0.finishSend() }
        guard let destination else { return released }
        return released + Self.change(destination, in: &destinations) { $0.finishSend() }
    }

    /// Returns all the turns of users who are within their share. A turn that was tried again may have had nothing left
    /// to send, and then no finished send would release the rest.
    ///
    /// A destination that has little in flight gets two turns too, since its user's sends to others may never finish.
    mutating func releaseTurnsWithinShare() -> [Turn] {
        let users = shares.compactMap { user, share in share.hasTurns && isWithinShare(user) ? user : nil }
        var released = users.sorted().flatMap { Self.change($0, in: &shares) { $0.release(atMost: .max) } }
        let waiting = destinations.compactMap { key, share in share.hasTurns ? (key, share.user) : nil }
        for (destination, user) in waiting.sorted(by: <) {
            let count = isWithinShare(user) ? .max : hasSpareRoom && !isBusy(destination) ? 2 : 0
            released += Self.change(destination, in: &destinations) { $0.release(atMost: count) }
        }
        return released
    }

    private static func change(_ key: UInt64, in shares: inout [UInt64: Share], _ body: (inout Share) -> [Turn])
        -> [Turn]
    {
        guard let index = shares.index(forKey: key) else {
            invariant(false, "a user or a destination with sends or turns has a share")
            return []
        }
        let released = body(&shares.values[index])
        if shares.values[index].isIdle { shares.remove(at: index) }
        return released
    }
}
