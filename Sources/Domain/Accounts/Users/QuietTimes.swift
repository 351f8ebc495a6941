import FoundationEssentials
import FoundationInternationalization
import TocsinEventLoop
import TocsinModel
import TocsinReplication
import TocsinUnicode

/// Quiet hours that have been checked.
struct QuietPeriod {
    private let start: Int
    private let end: Int
    private let zone: TimeZone

    init(_ hours: QuietHours) throws(Problem) {
        guard let start = Self.minute(hours.start), let end = Self.minute(hours.end) else {
            throw .invalid("field", "\"start\" and \"end\" must be times on a 24-hour clock, such as 22:00.")
        }
        guard start != end else {
            throw .invalid("field", "\"start\" and \"end\" must differ. For a whole day, end at 24:00.")
        }
        (self.start, self.end, zone) = (start, end, try TimeZone(field: hours.timeZone))
    }

    /// By the local clock, so the stretch follows daylight saving time. Its end is not in it.
    func contains(_ time: UnixMilliseconds) -> Bool {
        let offset = zone.secondsFromGMT(for: Date(timeIntervalSince1970: Double(time / 1000)))
        let minute = ((Int(time / 1000) + offset) / 60 % 1440 + 1440) % 1440
        return start < end ? (start..<end).contains(minute) : minute >= start || minute < end
    }

    private static func minute(_ text: String) -> Int? {
        let parts = text.withoutOuterSpaces.split(separator: ":", omittingEmptySubsequences: false).map {
            UInt8($0).map(Int.init)
        }
        guard (2...3).contains(parts.count), let hour = parts[0], let minute = parts[1],
            parts.count == 2 || parts[2] == 0,
            minute < 60, hour * 60 + minute <= 1440
        else { return nil }
        return hour * 60 + minute
    }
}

/// Each user's quiet hours.
@CoreActor
package final class QuietTimes {
    private let records: Records
    private var periods: [UserID: (version: Version, period: QuietPeriod?)] = [:]

    init(records: Records) { self.records = records }

    package func hours(of user: UserID) -> QuietHours? {
        records[directory: RecordKey(.quietHours, user.scope)].flatMap {
            try? JSON.decode(QuietHours.self, from: $0.value)
        }
    }

    /// Nil ends them.
    package func set(_ hours: QuietHours?, for user: UserID, copies: CopyCount) async throws(Problem) {
        _ = try hours.map { hours throws(Problem) in try QuietPeriod(hours) }
        let draft = records.draft(RecordKey(.quietHours, user.scope), value: hours.map(JSON.encode) ?? [])
        try await records.write([draft], to: .directory, copies: copies)
    }

    package func isQuiet(for user: UserID, at time: UnixMilliseconds) -> Bool {
        guard let record = records[directory: RecordKey(.quietHours, user.scope)] else { return false }
        if periods[user]?.version != record.version {
            periods[user] = (record.version, hours(of: user).flatMap { try? QuietPeriod($0) })
        }
        return periods[user]?.period?.contains(time) ?? false
    }
}
