import TocsinAccounts
import TocsinEventLoop
import TocsinModel
import TocsinRecords
import TocsinReplication
import TocsinSchedules
import TocsinTimeZones
import TocsinTopics
import TocsinUnicode

/// What callers may do with their teams' schedules.
@CoreActor
package struct Schedules {
    package nonisolated static let perTeamLimit = 100
    /// The topic that Tocsin makes in each team for the notices of its shifts.
    package nonisolated static let noticesTopicName = "on-call-notices"
    /// Every node keeps them, so a team's versions are limited in number and in size.
    static let versionLimit = 2000
    nonisolated static let settingsByteLimit = 32 << 10
    /// How long a version that has been replaced, and an override that has ended, are kept.
    static let historyLength = 400 * Milliseconds.day

    let records: Records
    let users: Users
    let teams: Teams
    let topics: Topics
    let timetables: Timetables

    package func all(in reference: String, for caller: Caller) throws(Problem) -> [OnCallSchedule] {
        let team = try teams.find(reference, for: caller, needing: .reader).id
        return try readable(of: team).compactMap { shown($0.latest, in: team) }
    }

    package func schedule(named name: String, in reference: String, for caller: Caller) throws(Problem)
        -> OnCallSchedule
    {
        let team = try teams.find(reference, for: caller, needing: .reader).id
        guard let schedule = shown(try find(name, in: team).latest, in: team) else { throw Self.notFound(name) }
        return schedule
    }

    package nonisolated static func checkedName(_ typed: String) throws(Problem) -> String {
        let name = try Name(typed, of: "schedule").text
        // These separate a schedule from its team and from others on the command line.
        guard !name.contains(":"), !name.contains(",") else {
            throw .invalid("name", "A schedule's name cannot have a colon or a comma.")
        }
        return name
    }

    /// Checks all of a schedule but for who its users are.
    package nonisolated static func rotations(of settings: ScheduleSettings) throws(Problem) -> [Rotation] {
        let rotations = try Rotation.all(of: settings, in: try HostTimeZone(field: settings.timeZone))
        guard JSON.encode(settings).count <= settingsByteLimit else {
            throw .invalid("field", "A schedule may have \(settingsByteLimit) bytes of JSON.")
        }
        return rotations
    }

    /// Makes or edits a schedule. The edit counts from `from`, and never from before now. The same settings again
    /// change nothing.
    package func save(
        _ settings: ScheduleSettings, named typed: String, in reference: String, from: Timestamp? = nil,
        by caller: Caller, copies: CopyCount
    ) async throws(Problem) -> OnCallSchedule {
        let team = try teams.find(reference, for: caller, needing: .manager).id
        let name = try Self.checkedName(typed)
        let existing = try records.requireSoundReads { timetables.timetable(named: name, of: team) }
        let version = try version(of: settings, named: name, editing: existing, in: team, from: from)
        var result = version
        if let latest = existing?.latest, latest.settings == version.settings,
            latest.layers.map(\.users) == version.layers.map(\.users),
            from == nil || max(latest.from, records.time) == max(version.from, records.time)
        {
            result = latest
        } else {
            try checkRoom(in: team, isNew: existing == nil)
            try await write(version, in: team, by: caller, copies: copies)
        }
        guard let schedule = shown(result, in: team) else { throw Self.notFound(name) }
        return schedule
    }

    /// Nobody is on call for it from now on. One that an escalation names cannot be deleted.
    package func delete(named name: String, in reference: String, by caller: Caller, copies: CopyCount)
        async throws(Problem)
    {
        let team = try teams.find(reference, for: caller, needing: .manager).id
        guard let timetable = timetables.timetable(named: name, of: team) else { throw Self.notFound(name) }
        if let topic = try await topics.all(of: team).first(where: { $0.names(timetable) }) {
            throw Problem(
                status: 409, code: "schedule_in_use",
                detail: "The escalation of the topic \"\(topic.name)\" names this schedule. Change that first.")
        }
        var deletion = ScheduleVersion()
        deletion.name = timetable.name
        deletion.madeAt = nextStamp(in: team, for: name)
        deletion.from = records.time
        try await write(deletion, in: team, by: caller, copies: copies)
    }

    /// The final shifts, cut to the period. It is the next 30 days unless it is given.
    package func shifts(
        of name: String, in reference: String, from start: Timestamp?, to end: Timestamp?, for caller: Caller
    ) throws(Problem) -> [Shift] {
        let team = try teams.find(reference, for: caller, needing: .reader).id
        let timetable = try find(name, in: team)
        let first = start?.milliseconds ?? records.time
        let last = end?.milliseconds ?? first + ShiftReview.gapWarning
        guard first < last, last - first <= Self.historyLength else {
            throw .invalid(
                "parameter",
                "\"end\" must be after \"start\", by at most \(Self.historyLength / Milliseconds.day) days.")
        }
        return timetables.shifts(of: timetable, in: team, during: first..<last).map {
            Shift(
                user: users.personOrID($0.user), start: Timestamp(milliseconds: $0.start),
                end: Timestamp(milliseconds: $0.end))
        }
    }

    /// For each schedule of the caller's teams, also for one that is in a gap.
    package func onCall(for caller: Caller) async throws(Problem) -> [OnCall] {
        try caller.require(.read)
        var all: [OnCall] = []
        // A token that is limited to some topics has no part in teams.
        for team in caller.topics == nil ? teams.teams(of: caller.user) : [] {
            for timetable in try readable(of: team) {
                await CoreActor.giveWay()
                all.append(onCall(for: timetable, in: team))
            }
        }
        return all
    }

    /// It throws rather than give shifts that may be wrong.
    func find(_ name: String, in team: TeamID) throws(Problem) -> Timetable {
        guard let timetable = try records.requireSoundReads({ timetables.timetable(named: name, of: team) }) else {
            throw Self.notFound(name)
        }
        guard timetable.isWhole else { throw Self.unreadable }
        return timetable
    }

    /// The team's schedules that have not been deleted. It throws as `find` does.
    func readable(of team: TeamID) throws(Problem) -> [Timetable] {
        let all = try records.requireSoundReads { timetables.all(of: team) }.filter { !$0.isDeleted }
        guard all.allSatisfy(\.isWhole) else { throw Self.unreadable }
        return all
    }

    func member(_ reference: String, of team: TeamID) throws(Problem) -> UserID {
        guard let id = try? users.find(reference).id, teams.role(of: id, in: team) != nil else {
            throw .invalid(
                "field", "\"\(reference.cut(toByteCount: 200))\" is not a member of this team. Add them first.")
        }
        return id
    }

    private func onCall(for timetable: Timetable, in team: TeamID) -> OnCall {
        let now = records.time
        let end = now + ShiftReview.horizon
        var shifts = timetables.shifts(of: timetable, in: team, during: now..<now + 15 * Milliseconds.day)
        if shifts.count < 2 { shifts = timetables.shifts(of: timetable, in: team, during: now..<end) }
        var row = OnCall(team: teams.name(of: team) ?? "", teamId: team.description, schedule: timetable.name)
        let running = shifts.first.flatMap { $0.start == now ? $0 : nil }
        let next = shifts.first { $0.start > now }
        row.user = running.map { users.personOrID($0.user) }
        row.until = (running?.end ?? next?.start).flatMap { $0 < end ? Timestamp(milliseconds: $0) : nil }
        row.next = next.map { users.personOrID($0.user) }
        return row
    }

    private func version(
        of settings: ScheduleSettings, named name: String, editing existing: Timetable?, in team: TeamID,
        from: Timestamp?
    ) throws(Problem) -> ScheduleVersion {
        let rotations = try Self.rotations(of: settings)
        var version = ScheduleVersion()
        version.name = existing?.name ?? name
        version.madeAt = nextStamp(in: team, for: name)
        version.from = max(from?.milliseconds ?? 0, records.time)
        version.settings = AsJSON(settings)
        guard version.from <= records.time + ShiftReview.horizon else {
            throw .invalid("parameter", "\"from\" must be within \(ShiftReview.horizon / Milliseconds.day) days.")
        }
        let known = existing.map { Self.ids(in: $0.latest) } ?? [:]
        for (var rotation, layer) in zip(rotations, settings.layers) {
            rotation.people.users = try layer.users.map { reference throws(Problem) in
                // Somebody who has left may stay listed, or the same settings could not be put again.
                guard let former = known[reference] else { return try member(reference, of: team) }
                return (try? member(reference, of: team)) ?? former
            }
            rotation.carryOn(from: existing?.rotations(at: version.from) ?? [], at: version.from)
            version.layers.append(rotation.people)
        }
        return version
    }

    private func checkRoom(in team: TeamID, isNew: Bool) throws(Problem) {
        func refusal(_ detail: String) -> Problem { Problem(status: 403, code: "quota_exceeded", detail: detail) }
        if isNew, timetables.all(of: team).count(where: { !$0.isDeleted }) >= Self.perTeamLimit {
            throw refusal("A team may have \(Self.perTeamLimit) schedules. Delete some first.")
        }
        guard records.count(Kinds.scheduleVersion, of: team.owner) < Self.versionLimit else {
            throw refusal(
                "A team may edit its schedules \(Self.versionLimit) times in \(Self.historyLength / Milliseconds.day) "
                    + "days. Use overrides for changes that do not last.")
        }
    }

    private func versionRows(of name: String, in team: TeamID) -> [Row<TeamID, String, ScheduleVersion>] {
        let key = Timetable.key(ofName: name)
        return records.rows(Kinds.scheduleVersion, of: team).filter { $0.name.hasPrefix(key) }
    }

    /// It is above the schedule's versions and overrides, whatever the clocks of those who wrote them.
    func nextStamp(in team: TeamID, for name: String) -> Stamp {
        let overrides = timetables.timetable(named: name, of: team)?.overrides ?? []
        let stamps = versionRows(of: name, in: team).map(\.value.madeAt) + overrides.map(\.value.madeAt)
        return records.nextStamp(above: stamps.max())
    }

    /// The versions that it replaces are given an expiry.
    private func write(_ version: ScheduleVersion, in team: TeamID, by caller: Caller, copies: CopyCount)
        async throws(Problem)
    {
        let name = "\(Timetable.key(ofName: version.name)).\(version.madeAt.rawValue)"
        let replaced = versionRows(of: version.name, in: team).filter { $0.expiry == nil }.map { row in
            Kinds.scheduleVersion.key(team, row.name)
                .write(row.value, at: row.stamp.successor, expiry: version.from + Self.historyLength)
        }
        let write = Kinds.scheduleVersion.key(team, name).write(version, at: version.madeAt)
        try await records.write([write] + replaced, by: caller.author, copies: copies)
    }

    /// Nil for a deletion.
    private func shown(_ version: ScheduleVersion, in team: TeamID) -> OnCallSchedule? {
        version.settings.map { settings in
            OnCallSchedule(
                name: version.name, teamId: team.description, settings: settings.value,
                people: Self.ids(in: version).mapValues(users.personOrID), since: Timestamp(milliseconds: version.from))
        }
    }

    /// Whom each name or id in a version's settings stands for.
    private static func ids(in version: ScheduleVersion) -> [String: UserID] {
        let references = version.settings?.value.layers.flatMap(\.users) ?? []
        return Dictionary(zip(references, version.layers.flatMap(\.users))) { first, _ in first }
    }

    private static func notFound(_ name: String) -> Problem { .notFound("schedule", name, cure: "Check the name.") }

    private static let unreadable = Problem(
        status: 503, code: "schedule_unreadable",
        detail:
            "This node cannot read a schedule of the team. It may need an upgrade, or newer time zones. Try another.")
}

extension Users {
    /// Somebody who has been deleted goes by their id.
    func personOrID(_ id: UserID) -> Person { Person(id: id.description, name: self[id]?.name ?? id.description) }
}

extension Topics {
    func all(of team: TeamID) async throws(Problem) -> [TopicState] {
        try await all(for: Caller(actingFor: team.owner))
    }
}

extension TopicState {
    /// Whether a step of its escalation names a schedule.
    func names(_ timetable: Timetable) -> Bool {
        (escalation?.steps ?? []).flatMap(\.schedules).contains { Timetable.key(ofName: $0) == timetable.key }
    }
}
