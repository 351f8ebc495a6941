/// Knows what was published and what each reader got, and so what was lost, repeated or out of order.
///
/// Messages that were in flight together have no order. One is out of order when it reaches a reader after a message of
/// its topic that was not sent until the first had been accepted. A message that was refused may arrive or not.
final class DeliveryTracker {
    private struct Entry {
        var intendedAt: Nanoseconds
        /// How many messages had been sent when this one was accepted.
        var sentBeforeAcceptance = UInt32.max
        var arrivals: UInt32 = 0

        var isAccepted: Bool { sentBeforeAcceptance != .max }
    }

    let run: UInt32
    let readerCount: Int
    /// Called when `outstanding` has fallen because a message has reached its last reader.
    var onCompletion: (() -> Void)?

    private(set) var delivered = 0
    private(set) var repeated = 0
    private(set) var reordered = 0
    /// The deliveries of accepted messages that have not happened.
    private(set) var owed = 0
    /// Messages that are unanswered, or accepted and still on their way to some reader.
    private(set) var outstanding = 0
    private(set) var latencies = LatencyLog()
    private(set) var lastArrivalAt: Nanoseconds = 0

    private let orderedTopicCount: Int?
    private var entries: [Entry] = []
    /// A bit for each reader and message, in words of 64 messages.
    private var seen: [UInt64] = []
    /// The greatest number that each reader has had from each topic.
    private var newest: [UInt32]

    /// Message `n` goes to topic `n % orderedTopicCount`. Without that count, any order will do.
    init(run: UInt32, readerCount: Int, orderedTopicCount: Int?) {
        self.run = run
        self.readerCount = readerCount
        self.orderedTopicCount = orderedTopicCount
        newest = Array(repeating: 0, count: readerCount * (orderedTopicCount ?? 0))
    }

    /// How many messages fit in about a gigabyte.
    var capacity: Int { min(1 << 25, (1 << 32) / max(readerCount, 1)) }

    /// Returns a tracker of the same messages for one reader, who has had none of them and takes them in any order.
    func unread() -> DeliveryTracker {
        let tracker = DeliveryTracker(run: run, readerCount: 1, orderedTopicCount: nil)
        for entry in entries {
            tracker.answered(tracker.sending(intendedAt: entry.intendedAt).number, isAccepted: entry.isAccepted)
        }
        return tracker
    }

    func sending(intendedAt: Nanoseconds) -> Marker {
        if entries.count % 64 == 0 { seen += repeatElement(0, count: readerCount) }
        entries.append(Entry(intendedAt: intendedAt))
        outstanding += 1
        return Marker(run: run, number: entries.count - 1)
    }

    func answered(_ number: Int, isAccepted: Bool) {
        let missing = isAccepted ? readerCount - Int(entries[number].arrivals) : 0
        if isAccepted { entries[number].sentBeforeAcceptance = UInt32(entries.count) }
        owed += missing
        if missing == 0 { outstanding -= 1 }
    }

    /// Counts each marker that ends in `bytes` as a delivery. The `scanner` belongs to the connection that they came by.
    func read(_ bytes: Span<UInt8>, with scanner: inout MarkerScanner, at reader: Int, time: Nanoseconds) {
        var index = 0
        while let marker = scanner.next(in: bytes, at: &index) { arrived(marker, at: reader, time: time) }
    }

    private func arrived(_ marker: Marker, at reader: Int, time: Nanoseconds) {
        let number = marker.number
        guard marker.run == run, number < entries.count else { return }
        let word = number / 64 * readerCount + reader
        let bit = UInt64(1) << UInt64(number % 64)
        guard seen[word] & bit == 0 else { return repeated += 1 }
        seen[word] |= bit
        entries[number].arrivals += 1
        let entry = entries[number]
        delivered += 1
        lastArrivalAt = time
        latencies.record(time - entry.intendedAt, at: time)
        if let topicCount = orderedTopicCount {
            let slot = topicCount == 1 ? reader : reader * topicCount + number % topicCount
            if newest[slot] >= entry.sentBeforeAcceptance { reordered += 1 }
            newest[slot] = max(newest[slot], UInt32(number))
        }
        guard entry.isAccepted else { return }
        owed -= 1
        guard entry.arrivals == readerCount else { return }
        outstanding -= 1
        onCompletion?()
    }
}
