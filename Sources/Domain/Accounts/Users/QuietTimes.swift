import TocsinCollections
import TocsinEventLoop
import TocsinModel
import TocsinRecords
import TocsinReplication
import TocsinTimeZones
import TocsinUnicode

/// Quiet hours that have been checked.
struct QuietPeriod {
    private let start: Int
    private let end: Int
    private let zone: HostTimeZone

    init(_ hours: QuietHours) throws(Problem) {
        guard let start = Self.minute(hours.start), let end = Self.minute(hours.end) else {
            throw .invalid("field", "\"start\" and \"end\" must be times on a 24-hour clock, such as 22:00.")
        }
        guard start != end else {
            throw .invalid("field", "\"start\" and \"end\" must differ. For a whole day, end at 24:00.")
        }
        self.start = start
        self.end = end
        zone = try HostTimeZone(stored: hours.timeZone)
    }

    /// By the local clock, so the stretch follows daylight saving time. Its end is not in it.
    func contains(_ time: UnixMilliseconds) -> Bool {
        let seconds = time / 1000
        let minute = (Int(seconds + zone.offset(at: seconds)) / 60 % 1440 + 1440) % 1440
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
    static let cacheLimit = 100_000

    /// Told of each user whose quiet hours have changed.
    package let changes = Observers<UserID>()

    private let records: Records
    /// Nil for a user who has none.
    private var periods = BoundedCache<UserID, QuietPeriod?>(limit: cacheLimit)

    package init(records: Records) {
        self.records = records
        records.observe(Kinds.quietHours) { commit in
            self.periods.remove(commit.owner)
            self.changes.tell(commit.owner)
        }
    }

    package func hours(of account: AccountAccess) -> QuietHours? { records[Kinds.quietHours.key(account.user)]?.value }

    /// Nil ends them.
    package func set(_ hours: QuietHours?, for account: AccountAccess, copies: CopyCount) async throws(Problem) {
        var hours = hours
        if let given = hours {
            let zone = try HostTimeZone(field: given.timeZone)
            _ = try QuietPeriod(given)
            hours?.timeZone = zone.name
        }
        let write = Kinds.quietHours.key(account.user).write(hours, at: records.nextStamp())
        try await records.write([write], by: account.author, copies: copies)
    }

    package func isQuiet(for user: UserID, at time: UnixMilliseconds) -> Bool {
        period(of: user)?.contains(time) ?? false
    }

    private func period(of user: UserID) -> QuietPeriod? {
        if let known = periods[user] { return known }
        let period = records[Kinds.quietHours.key(user)]?.value.flatMap { try? QuietPeriod($0) }
        periods[user] = .some(period)
        return period
    }
}
