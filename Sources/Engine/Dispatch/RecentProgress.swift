/// The recipients that a topic has finished sends for since its last whole progress record.
///
/// A whole record names every recipient, so to save one for each window would make a fan-out's cost grow with the square
/// of its audience. While sends go on, a record of these recipients alone is saved in its place. That adds to their
/// coverage and says nothing else, so a whole record still follows soon.
struct RecentProgress: Sendable {
    /// Nil when the next record must be a whole one.
    private var recipients: [RecipientID]?
    /// How many more recipients short records may name before they have cost as much as a whole one.
    private var allowance = 0
    private(set) var wholeRecordDueAt = Duration.zero
    /// A short record has been saved since the last whole one.
    private(set) var owesWholeRecord = false

    init() {}

    /// Starts afresh after a whole record.
    init(audienceCount: Int, at now: Duration) {
        recipients = audienceCount > DispatchLimits.unrecordedSends ? [] : nil
        allowance = audienceCount
        wholeRecordDueAt = now + DispatchLimits.wholeProgressInterval
    }

    mutating func sendFinished(for recipient: RecipientID) {
        recipients?.append(recipient)
        if let count = recipients?.count, count >= allowance { recipients = nil }
    }

    /// Whom a short record is to name, or nil if a whole one is due. Each short record replaces the last, so it names
    /// that one's recipients again.
    mutating func startShortRecord(at now: Duration) -> [RecipientID]? {
        guard let recipients, !recipients.isEmpty, now < wholeRecordDueAt else { return nil }
        allowance -= recipients.count
        owesWholeRecord = true
        return recipients
    }
}
