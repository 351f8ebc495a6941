/// The checker's findings on a heartbeat check: each silence has one alarm, on time, and there is no other.
struct HeartbeatVerdict: Encodable, Equatable, Sendable {
    private enum CodingKeys: CodingKey {
        case pings, alarms, falseAlarms, missedSilences, latestAlarmMilliseconds
    }

    /// An alarm may be this late, which covers the 3 s that it takes to notice a frozen owner.
    private static let latenessLimitMilliseconds = 5_000
    /// The cluster's time is the median of several clocks, and the drill has its own.
    private static let earlinessLimitMilliseconds = 100

    let pings: Int
    let alarms: Int
    private(set) var falseAlarms = 0
    private(set) var missedSilences = 0
    /// The longest time from a deadline to the push of its alarm.
    private(set) var latestAlarmMilliseconds: Int?
    private(set) var broken: [String] = []

    init(_ heartbeat: History.Heartbeat, in history: History) {
        let times = heartbeat.notices.filter(\.isFiring).map(\.at)
        pings = heartbeat.pings.count - 1
        alarms = times.count
        var unanswered = Self.silences(of: heartbeat, in: history)
        for time in times {
            guard let index = unanswered.lastIndex(where: { $0.start - Self.earlinessLimitMilliseconds <= time }) else {
                falseAlarms += 1
                continue
            }
            latestAlarmMilliseconds = max(latestAlarmMilliseconds ?? 0, time - unanswered.remove(at: index).start)
        }
        missedSilences = unanswered.count { $0.length > Self.latenessLimitMilliseconds }
        if pings == 0 { broken.append("No ping was accepted, so nothing was shown.") }
        if falseAlarms > 0 { broken.append("Alarms without a silence of their own: \(falseAlarms).") }
        if missedSilences > 0 { broken.append("Silences without an alarm: \(missedSilences).") }
        if heartbeat.notices.count > 2 * alarms { broken.append("There were more resolutions than alarms.") }
        if let lateness = latestAlarmMilliseconds, lateness > Self.latenessLimitMilliseconds {
            broken.append("An alarm came \(Figure.time(lateness)) after its deadline.")
        }
    }

    var summary: String {
        "The check took \(pings) pings and raised \(alarms) \(alarms == 1 ? "alarm" : "alarms")"
            + (latestAlarmMilliseconds.map { ", pushed at most \(Figure.time($0)) after the deadline." } ?? ".")
    }

    /// Returns the silences. Each runs from a deadline to the answer to the next ping.
    private static func silences(of heartbeat: History.Heartbeat, in history: History) -> [History.Span] {
        let pings = heartbeat.pings.sorted { $0.start < $1.start }
        let outages = outages(in: history)
        return pings.indices.compactMap { index in
            let end = pings[(index + 1)...].map(\.end).min() ?? history.duration
            let outageEnd = outages.filter { pings[index].start < $0.end && $0.start < end }.map(\.end).max()
            let deadline = max(
                pings[index].start + heartbeat.timing.limit, outageEnd.map { $0 + heartbeat.timing.grace } ?? 0)
            return deadline < end ? History.Span(start: deadline, end: end) : nil
        }
    }

    /// The times in which no node ran.
    private static func outages(in history: History) -> [History.Span] {
        let absences = history.faults.filter { $0.kind == .killed || $0.kind == .stopped }
        return absences.compactMap { last in
            let together = absences.filter { $0.overlaps(History.Span(start: last.start, end: last.start)) }
            guard Set(together.map(\.node)).isSuperset(of: history.nodes) else { return nil }
            return History.Span(start: last.start, end: together.compactMap(\.end).min() ?? history.duration)
        }
    }
}
