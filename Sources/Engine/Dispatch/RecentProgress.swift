/// The recipients that a topic has finished sends for since its last whole progress record.
///
/// A whole record names every recipient, so to save one for each window would make a fan-out's cost grow with the square
/// of its audience. While sends go on, a record of these recipients alone is saved in its place. That adds to their
/// coverage and says nothing else, so a whole record still follows soon.
struct RecentProgress: Sendable {
    /// Each recipient with its coverage as it was when the send finished. They claim nobody.
    private var groups: [Progress.Group] = []
    private var positions: [Coverage: Int] = [:]
    private var lastPosition = 0
    private var namedCount = 0
    /// How many more recipients short records may name before they have cost as much as a whole one. Once the groups
    /// name that many, nothing is added to them, and the next record is a whole one.
    private var allowance = 0
    private(set) var wholeRecordDueAt = Duration.zero
    /// A short record has been saved since the last whole one.
    private(set) var owesWholeRecord = false

    init() {}

    /// Starts afresh after a whole record.
    init(audienceCount: Int, at now: Duration) {
        allowance = audienceCount > DispatchLimits.unrecordedSends ? audienceCount : 0
        wholeRecordDueAt = now + DispatchLimits.wholeProgressInterval
    }

    mutating func sendFinished(for recipient: RecipientID, leaving coverage: Coverage) {
        guard namedCount < allowance else { return }
        namedCount += 1
        // Neighbours are served together, so most are in the same group as the last.
        if groups.isEmpty || groups[lastPosition].coverage != coverage {
            lastPosition = positions[coverage] ?? groups.count
            positions[coverage] = lastPosition
            if lastPosition == groups.count {
                groups.append(Progress.Group(coverage: coverage, busyUntil: 0, recipients: []))
            }
        }
        groups[lastPosition].recipients.append(recipient)
    }

    /// Nil if a whole record is due. Each short record replaces the last, so it names that one's recipients again.
    mutating func startShortRecord(at now: DispatchTime) -> Progress? {
        guard namedCount > 0, namedCount < allowance, now.uptime < wholeRecordDueAt else { return nil }
        allowance -= namedCount
        owesWholeRecord = true
        return Progress(savedAt: now.time, groups: groups)
    }
}
