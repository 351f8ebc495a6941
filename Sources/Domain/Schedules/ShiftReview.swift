import TocsinRecords
import TocsinReplication

/// What people must be told of one schedule now, given what they have been told. It reads no clock and no record.
package struct ShiftReview {
    package enum Notice: Equatable, Sendable {
        case begins(UserShift)
        case approaches(UserShift)
        case moved(UserID, gained: [Period], lost: [Period])
        /// All the gaps until a time.
        case gaps([Period], until: UnixMilliseconds)
    }

    /// How far ahead shifts are known, and an edit of them is told.
    package static let horizon = 366 * Milliseconds.day
    /// Every gap is announced at least this long before it.
    package static let gapWarning = 30 * Milliseconds.day
    /// An announcement looks further, so that a schedule with regular gaps makes one a week and not one a day.
    static let gapOutlook = gapWarning + 7 * Milliseconds.day
    /// With more shifts than this, an edit is told only as far ahead as they reach.
    static let planLimit = 1000
    /// A node whose time is this little behind that of the last review must not tell of the shift before.
    static let clockTolerance: Int64 = 60_000

    package private(set) var notices: [Notice] = []
    /// What people have been told once the notices are out.
    package private(set) var announced: AnnouncedShifts
    /// Those who are on call now, or will be within a day.
    package let imminent: Set<UserID>
    /// When a notice is next due, if nothing changes.
    package let nextTime: UnixMilliseconds?

    private let earlier: AnnouncedShifts
    private let now: UnixMilliseconds
    private let upcoming: [UserShift]

    /// - Parameter shifts: Gives the final shifts in a period.
    package init(
        after earlier: AnnouncedShifts, edition: UInt64, isDeleted: Bool, at time: UnixMilliseconds,
        shifts: (Period) -> [UserShift]
    ) {
        let now = (time..<time + Self.clockTolerance).contains(earlier.reviewedAt) ? earlier.reviewedAt : time
        let since = min(max(earlier.reviewedAt, now - Self.gapWarning), now)
        let upcoming = shifts(since..<now + Self.horizon).filter { $0.end > now }
        self.earlier = earlier
        self.now = now
        self.upcoming = upcoming
        imminent = Set(upcoming.prefix { $0.start <= now + Milliseconds.day }.map(\.user))
        nextTime = upcoming.flatMap { [Self.reminderTime(of: $0), $0.start, $0.end] }.filter { $0 > now }.min()
        announced = AnnouncedShifts()
        announced.reviewedAt = now
        announced.edition = edition
        announced.plan = Array(upcoming.prefix(Self.planLimit))
        announced.planEnd = upcoming.dropFirst(Self.planLimit).first?.start ?? now + Self.horizon

        let begun = reviewRunningShift()
        let moved = edition == earlier.edition ? [] : reviewEdits(besides: begun)
        reviewReminders(sparing: moved)
        if !isDeleted { reviewGaps() }
    }

    /// Whether `announced` has to be stored. The plan is renewed daily, so that it keeps reaching as far ahead.
    package var hasNews: Bool {
        !notices.isEmpty || announced.edition != earlier.edition || announced.onCall != earlier.onCall
            || abs(now - earlier.reviewedAt) >= Milliseconds.day
    }

    /// A day before a shift of about a day or more, and an hour before a shorter one.
    private static func reminderTime(of shift: UserShift) -> UnixMilliseconds {
        shift.start - (shift.end - shift.start >= 23 * Milliseconds.hour ? Milliseconds.day : Milliseconds.hour)
    }

    /// Returns the shift if it is new.
    private mutating func reviewRunningShift() -> UserShift? {
        guard let running = upcoming.first, running.start <= now else { return nil }
        announced.onCall = running.user
        guard running.user != earlier.onCall || running.start > earlier.reviewedAt else { return nil }
        notices.append(.begins(running))
        return running
    }

    /// Returns those who are told. Somebody who has gained only the shift that begins is told just that.
    private mutating func reviewEdits(besides begun: UserShift?) -> Set<UserID> {
        let end = earlier.planEnd > now ? min(earlier.planEnd, announced.planEnd) : announced.planEnd
        let before = Dictionary(grouping: earlier.plan.within([now..<end]), by: \.user)
        let after = Dictionary(grouping: upcoming.within([now..<end]), by: \.user)
        var told: Set<UserID> = []
        for user in Set(before.keys).union(after.keys).sorted() {
            let old = before[user] ?? []
            let new = after[user] ?? []
            let gained = new.outside(old.periods).periods
            let lost = old.outside(new.periods).periods
            let knownEnd = begun?.user == user ? begun?.end ?? now : now
            guard !lost.isEmpty || gained.contains(where: { $0.upperBound > knownEnd }) else { continue }
            notices.append(.moved(user, gained: gained, lost: lost))
            told.insert(user)
        }
        return told
    }

    private mutating func reviewReminders(sparing told: Set<UserID>) {
        announced.reminded = upcoming.filter { $0.start > now && Self.reminderTime(of: $0) <= now }
        for shift in announced.reminded where !told.contains(shift.user) {
            let isKnown = earlier.reminded.contains { $0.user == shift.user && $0.start == shift.start }
            if !isKnown { notices.append(.approaches(shift)) }
        }
    }

    private mutating func reviewGaps() {
        let end = now + Self.gapOutlook
        let covered = upcoming.periods
        guard !(covered + earlier.gaps).gaps(in: now..<now + Self.gapWarning).isEmpty else {
            // A gap that has been filled is news if it opens again.
            announced.gaps = (covered + earlier.gaps.gaps(in: now..<end)).gaps(in: now..<end)
            return
        }
        announced.gaps = covered.gaps(in: now..<end)
        notices.append(.gaps(announced.gaps, until: end))
    }
}
