import TocsinReplication

/// One topic's recipients that wait for a turn, and its sends that a crash would repeat: those in flight, and those
/// delivered but not yet in a saved progress record. No send starts while there are too many.
struct SendWindow: Sendable {
    /// The part that belongs to one channel.
    struct ChannelState: Sendable {
        var waiting: ArraySlice<RecipientID> = []
        /// The topic is in the dispatcher's queue for this channel.
        var isQueued = false
        fileprivate var inFlightCount = 0
        /// Delivered since the last save began.
        fileprivate var unsavedCount = 0
        /// Delivered, and in the save that is under way.
        fileprivate var savingCount = 0
    }

    var channels: [Int: ChannelState] = [:]
    private var saveStartedAt: Duration?
    private var hasSaveFailed = false

    var isSaving: Bool { saveStartedAt != nil }
    var isSending: Bool { channels.values.contains { $0.inFlightCount > 0 } }

    /// So much has been delivered that waiting for the interval would hold up further sends.
    var needsSaving: Bool {
        !hasSaveFailed && channels.values.reduce(0) { $0 + $1.unsavedCount } >= DispatchLimits.unrecordedSendsPerChannel
    }

    func hasRoom(on channel: Int, at now: Duration) -> Bool {
        // A repeat is better than silence, so pushes do not wait for a store that fails or hangs.
        let awaitsSaves = !hasSaveFailed && now < (saveStartedAt ?? now) + DispatchLimits.savePatience
        func unrecordedCount(of state: ChannelState) -> Int {
            state.inFlightCount + (awaitsSaves ? state.unsavedCount + state.savingCount : 0)
        }
        let total = channels.values.reduce(0) { $0 + unrecordedCount(of: $1) }
        if total < DispatchLimits.unrecordedSends { return true }
        return unrecordedCount(of: channels[channel] ?? ChannelState()) < DispatchLimits.unrecordedSendsPerChannel
    }

    /// Half of the window is kept for recipients with nothing in flight, so that a few slow ones cannot fill it.
    func allowsParallelSends(on channel: Int) -> Bool {
        inFlightCount(on: channel) < DispatchLimits.unrecordedSends / 2
    }

    /// It ends a share short of half the window, so that one user cannot stop another's parallel sends either.
    func hasSpareRoom(on channel: Int) -> Bool {
        inFlightCount(on: channel) < DispatchLimits.unrecordedSends / 2 - DispatchLimits.sendsPerUser
    }

    func hasAmpleRoom(on channel: Int) -> Bool { inFlightCount(on: channel) < DispatchLimits.unrecordedSends / 4 }

    private func inFlightCount(on channel: Int) -> Int { channels[channel]?.inFlightCount ?? 0 }

    mutating func sendStarted(on channel: Int) {
        invariant(channels[channel] != nil, "every send is counted in the window")
        channels[channel]?.inFlightCount += 1
    }

    mutating func sendFinished(on channel: Int, wasDelivered: Bool) {
        // The send may be from before the topic lost its audience and got a new one.
        guard inFlightCount(on: channel) > 0 else { return }
        channels[channel]?.inFlightCount -= 1
        if wasDelivered { channels[channel]?.unsavedCount += 1 }
    }

    mutating func saveStarted(at now: Duration) {
        invariant(!isSaving, "a topic saves one progress record at a time")
        saveStartedAt = now
        for index in channels.values.indices {
            channels.values[index].savingCount += channels.values[index].unsavedCount
            channels.values[index].unsavedCount = 0
        }
    }

    mutating func saveFinished(succeeded: Bool) {
        saveStartedAt = nil
        hasSaveFailed = !succeeded
        guard succeeded else { return }
        for index in channels.values.indices { channels.values[index].savingCount = 0 }
    }
}
