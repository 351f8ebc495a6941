import TocsinReplication

/// One topic's recipients that wait for a turn, and its sends that a crash would repeat: those in flight, and those
/// delivered but not yet in a saved progress record. No send starts while there are too many.
struct SendWindow: Sendable {
    /// The recipients of one channel that wait for a turn.
    private struct Line {
        var waiting: ArraySlice<RecipientID> = []
        /// The topic is in the dispatcher's queue for this channel.
        var isQueued = false
    }

    /// The sends of one channel.
    private struct Counts {
        var inFlight = 0
        /// Delivered since the last save began.
        var unsaved = 0
        /// Delivered, and in the save that is under way.
        var saving = 0
    }

    // Both are indexed by channel, and reach as far as the highest that has had a recipient waiting.
    private var lines: [Line] = []
    private var counts: [Counts] = []

    private var saveStartedAt: Duration?
    private(set) var hasSaveFailed = false

    var isSaving: Bool { saveStartedAt != nil }
    var isSending: Bool { counts.contains { $0.inFlight > 0 } }

    /// So much has been delivered that waiting for the interval would hold up further sends.
    var needsSaving: Bool {
        !hasSaveFailed && counts.reduce(0) { $0 + $1.unsaved } >= DispatchLimits.unrecordedSendsPerChannel
    }

    mutating func addTurn(of recipient: RecipientID, on channel: Int) {
        while lines.count <= channel {
            lines.append(Line())
            counts.append(Counts())
        }
        lines[channel].waiting.append(recipient)
    }

    /// Marks the topic as queued on each channel that has recipients waiting and room for them, and returns those.
    mutating func queueOnChannels(at now: Duration) -> [Int] {
        let due = lines.indices.filter { !lines[$0].isQueued && !lines[$0].waiting.isEmpty && hasRoom(on: $0, at: now) }
        for channel in due { lines[channel].isQueued = true }
        return due
    }

    /// The next recipient, if there is room for its send. With nil, the topic leaves the channel's queue.
    mutating func takeTurn(on channel: Int, at now: Duration) -> RecipientID? {
        // The topic may have been queued before it lost its audience and got a new one.
        guard channel < lines.count else { return nil }
        if hasRoom(on: channel, at: now), let recipient = lines[channel].waiting.popFirst() { return recipient }
        lines[channel].isQueued = false
        if lines[channel].waiting.isEmpty { lines[channel].waiting = [] }
        return nil
    }

    private func hasRoom(on channel: Int, at now: Duration) -> Bool {
        // A repeat is better than silence, so pushes do not wait for a store that fails or hangs.
        let awaitsSaves = !hasSaveFailed && now < (saveStartedAt ?? now) + DispatchLimits.savePatience
        func unrecordedCount(of counts: Counts) -> Int {
            counts.inFlight + (awaitsSaves ? counts.unsaved + counts.saving : 0)
        }
        let total = counts.reduce(0) { $0 + unrecordedCount(of: $1) }
        if total < DispatchLimits.unrecordedSends { return true }
        return unrecordedCount(of: counts[channel]) < DispatchLimits.unrecordedSendsPerChannel
    }

    /// Half of the window is kept for recipients with nothing in flight, so that a few slow ones cannot fill it.
    func allowsParallelSends(on channel: Int) -> Bool {
        inFlightCount(on: channel) < DispatchLimits.unrecordedSends / 2
    }

    /// It ends a share short of half the window, so that one user cannot stop another's parallel sends either.
    func hasSpareRoom(on channel: Int) -> Bool {
        inFlightCount(on: channel) < DispatchLimits.unrecordedSends / 2 - DispatchLimits.sendsPerUser
    }

    func hasRoomForBusyDestinations(on channel: Int) -> Bool {
        inFlightCount(on: channel) < DispatchLimits.unrecordedSends * 3 / 8
    }

    func hasAmpleRoom(on channel: Int) -> Bool { inFlightCount(on: channel) < DispatchLimits.unrecordedSends / 4 }

    private func inFlightCount(on channel: Int) -> Int { channel < counts.count ? counts[channel].inFlight : 0 }

    mutating func sendStarted(on channel: Int) {
        invariant(channel < counts.count, "every send is counted in the window")
        counts[channel].inFlight += 1
    }

    mutating func sendFinished(on channel: Int, wasDelivered: Bool) {
        // The send may be from before the topic lost its audience and got a new one.
        guard inFlightCount(on: channel) > 0 else { return }
        counts[channel].inFlight -= 1
        if wasDelivered { counts[channel].unsaved += 1 }
    }

    mutating func saveStarted(at now: Duration) {
        invariant(!isSaving, "a topic saves one progress record at a time")
        saveStartedAt = now
        for channel in counts.indices {
            counts[channel].saving += counts[channel].unsaved
            counts[channel].unsaved = 0
        }
    }

    mutating func saveFinished(succeeded: Bool) {
        saveStartedAt = nil
        hasSaveFailed = !succeeded
        guard succeeded else { return }
        for channel in counts.indices { counts[channel].saving = 0 }
    }
}
