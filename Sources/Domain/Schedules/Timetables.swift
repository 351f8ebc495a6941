import TocsinAccounts
import TocsinCollections
import TocsinEventLoop
import TocsinModel
import TocsinRecords
import TocsinReplication

/// Every team's schedules, from this node's own copy of the directory. Asking never waits.
@CoreActor
package final class Timetables {
    /// Versions and overrides that are remembered.
    static let cacheLimit = 100_000

    /// Told of each team whose schedules have changed.
    package let changes = Observers<TeamID>()

    private let records: Records
    private let users: Users
    private let teams: Teams
    private var cache = BoundedCache<TeamID, [String: Timetable]>(limit: cacheLimit) { all in
        all.values.reduce(1) { $0 + $1.recordCount }
    }

    package init(records: Records, users: Users, teams: Teams) {
        self.records = records
        self.users = users
        self.teams = teams
        records.observe([Kinds.scheduleVersion, Kinds.scheduleOverride]) { scope in
            self.cache.remove(TeamID(scope))
            self.changes.tell(TeamID(scope))
        }
        records.observe(Kinds.teamMember) { self.cache.remove($0.name) }
        records.observe(Kinds.directoryDeletion) { self.cache.remove(TeamID($0.owner)) }
    }

    /// Sorted by name. Deleted ones are among them.
    package func all(of team: TeamID) -> [Timetable] { byKey(of: team).values.sorted { $0.name < $1.name } }

    /// Nil for one that has been deleted.
    package func timetable(named name: String, of team: TeamID) -> Timetable? {
        byKey(of: team)[Timetable.key(ofName: name)].flatMap { $0.isDeleted ? nil : $0 }
    }

    /// Whoever has left the team, or is disabled, has none from then on.
    package func shifts(of timetable: Timetable, in team: TeamID, during period: Period) -> [UserShift] {
        timetable.shifts(in: period) { absentSince($0, from: team) }
    }

    /// Changes whenever the shifts may have, other than by the passing of time.
    package func edition(of timetable: Timetable, in team: TeamID) -> UInt64 {
        timetable.edition { !canServe($0, in: team) }
    }

    package func canServe(_ user: UserID, in team: TeamID) -> Bool {
        teams.role(of: user, in: team) != nil && users.isEnabled(user)
    }

    private func absentSince(_ user: UserID, from team: TeamID) -> UnixMilliseconds? {
        guard !canServe(user, in: team) else { return nil }
        var stamps = [records.stamp(of: Kinds.directoryDeletion.key(user.scope))]
        if let row = records[Kinds.teamMember.key(user, team)], row.value == nil { stamps.append(row.stamp) }
        if let enabled = records[Kinds.userEnabled.key(user)]?.value, !enabled.isOn { stamps.append(enabled.since) }
        // A stamp may be ahead of this node's time, and they are absent already.
        return min(stamps.compactMap { $0?.time }.min() ?? 0, records.time)
    }

    /// An override ends when its user leaves the team, and does not come back with them.
    private func endingWithMembership(_ override: StoredOverride, in team: TeamID) -> StoredOverride {
        guard let row = records[Kinds.teamMember.key(override.shift.user, team)] else { return override }
        if let membership = row.value, membership.since <= override.madeAt { return override }
        var ended = override
        ended.shift.period = override.shift.period.clamped(to: 0..<(row.value?.since ?? row.stamp).time)
        return ended
    }

    private func byKey(of team: TeamID) -> [String: Timetable] {
        if let known = cache[team] { return known }
        let failureCount = records.readFailureCount + records.decoder.failureCount
        let versions = records.rows(Kinds.scheduleVersion, of: team).map(\.value)
        let overrides = records.rows(Kinds.scheduleOverride, of: team).compactMap { row in
            row.value.map { (id: row.name, value: endingWithMembership($0, in: team)) }
        }
        let isWhole = records.readFailureCount + records.decoder.failureCount == failureCount
        let overridesByKey = Dictionary(grouping: overrides) { Timetable.key(ofName: $0.value.schedule) }
        var found: [String: Timetable] = [:]
        for (key, some) in Dictionary(grouping: versions, by: { Timetable.key(ofName: $0.name) }) {
            found[key] = Timetable(versions: some, overrides: overridesByKey[key] ?? [])
            if !isWhole { found[key]?.isWhole = false }
        }
        if isWhole, found.values.allSatisfy(\.isWhole) { cache[team] = found }
        return found
    }
}

extension Records {
    /// The name of a team's schedule as the schedule spells it. Nil if there is no such schedule.
    package func scheduleName(matching typed: String, in team: TeamID) -> String? {
        let key = Timetable.key(ofName: typed)
        let versions = rows(Kinds.scheduleVersion, of: team).map(\.value).filter {
            Timetable.key(ofName: $0.name) == key
        }
        guard let latest = versions.max(by: { $0.madeAt < $1.madeAt }), latest.settings != nil else { return nil }
        return latest.name
    }
}
