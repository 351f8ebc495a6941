/// One topic's recipients that wait for a turn, and its sends that a crash would repeat: those in flight, and those
/// delivered but not yet in a saved progress record. No send starts while there are too many.
struct SendWindow: Sendable {
    /// The part that belongs to one channel.
    struct Share: Sendable {
        var line: ArraySlice<RecipientID> = []
        /// The topic stands in the channel's line.
        var isInLine = false
        fileprivate var inFlightCount = 0
        /// Delivered since the last save began.
        fileprivate var unsavedCount = 0
        /// Delivered, and in the save that is under way.
        fileprivate var savingCount = 0
    }

    var shares: [Int: Share] = [:]
    private var saveStartedAt: Duration?
    private var hasSaveFailed = false

    var isSaving: Bool { saveStartedAt != nil }
    var isSending: Bool { shares.values.contains { $0.inFlightCount > 0 } }

    /// So much has been delivered that waiting for the interval would hold up further sends.
    var needsSaving: Bool {
        !hasSaveFailed && shares.values.reduce(0) { $0 + $1.unsavedCount } >= DispatchLimits.unrecordedSendsPerChannel
    }

    func hasRoom(on channel: Int, at now: Duration) -> Bool {
        // A repeat is better than silence, so pushes do not wait for a store that fails or hangs.
        let awaitsSaves = !hasSaveFailed && now < (saveStartedAt ?? now) + DispatchLimits.savePatience
        let count = { (share: Share) in share.inFlightCount + (awaitsSaves ? share.unsavedCount + share.savingCount : 0)
        }
        return shares.values.reduce(0) { $0 + count($1) } < DispatchLimits.unrecordedSends
            || shares[channel].map(count) ?? 0 < DispatchLimits.unrecordedSendsPerChannel
    }

    /// Half of the window is kept for recipients with nothing in flight, so that a few slow ones cannot fill it.
    func allowsParallelSends(on channel: Int) -> Bool {
        shares[channel]?.inFlightCount ?? 0 < DispatchLimits.unrecordedSends / 2
    }

    mutating func sendStarted(on channel: Int) {
        shares[channel]?.inFlightCount += 1
    }

    mutating func sendFinished(on channel: Int, wasDelivered: Bool) {
        // The send may be from before the topic lost its audience and got a new one.
        guard shares[channel]?.inFlightCount ?? 0 > 0 else { return }
        shares[channel]?.inFlightCount -= 1
        if wasDelivered { shares[channel]?.unsavedCount += 1 }
    }

    mutating func saveStarted(at now: Duration) {
        saveStartedAt = now
        for index in shares.values.indices {
            shares.values[index].savingCount += shares.values[index].unsavedCount
            shares.values[index].unsavedCount = 0
        }
    }

    mutating func saveFinished(succeeded: Bool) {
        (saveStartedAt, hasSaveFailed) = (nil, !succeeded)
        guard succeeded else { return }
        for index in shares.values.indices { shares.values[index].savingCount = 0 }
    }
}
