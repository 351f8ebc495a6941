/// The checker's findings on a broadcast. Its counts are of devices.
struct BroadcastVerdict: Encodable, Equatable, Sendable {
    private enum CodingKeys: CodingKey {
        case devices, neverPushed, pushedTwice, reachedBeforeFault, longestSilenceMilliseconds,
            pagedAfterAcknowledgement
    }

    /// A repeat may be on its way when the acknowledgement is answered.
    private static let acknowledgementGraceMilliseconds = 2_000
    /// Silence shows that paging has stopped only when it has lasted for this many intervals.
    private static let silentIntervals = 2

    let devices: Int
    let neverPushed: Int
    /// This stays zero for a page, because a page is meant to be repeated.
    private(set) var pushedTwice = 0
    /// How many devices had the broadcast at the first fault that called for a takeover. Nil without such a fault.
    private(set) var reachedBeforeFault: Int?
    /// The longest time between two pushes of a page to one device.
    private(set) var longestSilenceMilliseconds: Int?
    private(set) var pagedAfterAcknowledgement: Int?
    private(set) var broken: [String] = []

    init(_ broadcast: History.Broadcast, in history: History) {
        devices = broadcast.arrivals.count
        neverPushed = broadcast.arrivals.count(where: \.isEmpty)
        report("Devices that never got the broadcast", neverPushed)
        let faultStarts = history.faults.filter(\.kind.needsTakeover).map(\.start)
        if let seconds = broadcast.repeatSeconds {
            checkPaging(broadcast, interval: seconds * 1_000, faultStarts: faultStarts, end: history.duration)
        } else {
            checkFanOut(broadcast, firstFault: faultStarts.min(), forbidsRepeats: history.forbidsRepeats)
        }
    }

    var summary: String {
        let parts = [
            "The broadcast reached \(devices - neverPushed) of \(devices) devices",
            reachedBeforeFault.map { "\($0) before the first fault" },
            pushedTwice > 0 ? "\(pushedTwice) more than once" : nil,
            longestSilenceMilliseconds.map { "with at most \(Figure.time($0)) between repeats" },
            pagedAfterAcknowledgement.map { "and \($0) after the acknowledgement" },
        ]
        return parts.compactMap(\.self).joined(separator: ", ") + "."
    }

    private mutating func checkFanOut(_ broadcast: History.Broadcast, firstFault: Int?, forbidsRepeats: Bool) {
        pushedTwice = broadcast.arrivals.count { $0.count > 1 }
        reachedBeforeFault = firstFault.map { start in broadcast.arrivals.count { $0.first ?? .max <= start } }
        if forbidsRepeats { report("Devices pushed twice, which this scenario forbids", pushedTwice) }
        guard let percent = broadcast.twicePercentLimit else { return }
        if pushedTwice * 100 >= devices * percent {
            report("Devices pushed twice, which must be under \(percent)%", pushedTwice)
        }
        if reachedBeforeFault == devices {
            broken.append("Every device had the broadcast before the first fault, so nothing was shown.")
        }
    }

    private mutating func checkPaging(_ broadcast: History.Broadcast, interval: Int, faultStarts: [Int], end: Int) {
        longestSilenceMilliseconds = broadcast.arrivals.flatMap { zip($0.dropFirst(), $0).map { $0 - $1 } }.max()
        let pagingEnd = broadcast.acknowledgedAt ?? end
        // A fault within the last interval leaves no time for a repeat, and shows nothing either way.
        let lastFault = faultStarts.filter { $0 + interval < pagingEnd }.max()
        let stopped = broadcast.arrivals.count { times in
            guard let last = times.last(where: { $0 <= pagingEnd }) else { return false }
            return last <= lastFault ?? .min || pagingEnd - last > Self.silentIntervals * interval
        }
        report("Devices whose paging stopped before an acknowledgement", stopped)
        guard let acknowledgedAt = broadcast.acknowledgedAt else { return }
        let late = broadcast.arrivals.count { $0.last ?? .min > acknowledgedAt + Self.acknowledgementGraceMilliseconds }
        pagedAfterAcknowledgement = late
        report("Devices paged after the acknowledgement", late)
        if end - acknowledgedAt < Self.silentIntervals * interval {
            broken.append("The drill ended too soon after the acknowledgement to show that the paging had stopped.")
        }
    }

    private mutating func report(_ breach: String, _ count: Int) {
        if count > 0 { broken.append("\(breach): \(count) of \(devices).") }
    }
}
