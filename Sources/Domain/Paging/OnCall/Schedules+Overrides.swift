import TocsinAccounts
import TocsinEventLoop
import TocsinModel
import TocsinRecords
import TocsinReplication
import TocsinSchedules

// Any member may make or cancel an override. Neither changes the past.
extension Schedules {
    /// Of one schedule, that have not ended.
    static let overrideLimit = 500
    /// Of one team, with those that have ended or were cancelled and are still kept.
    static let overrideRecordLimit = 5000

    /// Those that have not ended, in the order in which they were made.
    package func overrides(of name: String, in reference: String, for caller: Caller) throws(Problem) -> [ShiftOverride]
    {
        let team = try teams.find(reference, for: caller, needing: .reader).id
        return current(in: try find(name, in: team)).map { shown($0.value, id: $0.id) }
    }

    package func createOverride(
        _ draft: OverrideDraft, of name: String, in reference: String, by caller: Caller, copies: CopyCount
    ) async throws(Problem) -> ShiftOverride {
        try caller.require(.manage)
        let team = try teams.find(reference, for: caller, needing: .reader).id
        let timetable = try find(name, in: team)
        let shift = try shift(of: draft, in: team, by: caller)
        let existing = current(in: timetable)
        // A retry must not leave a second override behind, which would go on when the first is cancelled.
        if let last = existing.last(where: { $0.value.shift.period.overlaps(shift.period) }),
            [last.value.shift].within([(shift.start > records.time ? 0 : shift.start) ..< .max]) == [shift]
        {
            return shown(last.value, id: last.id)
        }
        guard existing.count < Self.overrideLimit,
            records.count(Kinds.scheduleOverride, of: team.owner) < Self.overrideRecordLimit
        else {
            throw Problem(
                status: 403, code: "quota_exceeded",
                detail: "A schedule may have \(Self.overrideLimit) overrides that have not ended, and a team "
                    + "\(Self.overrideRecordLimit) with those of the last \(Self.historyLength / Milliseconds.day) days."
            )
        }
        var override = StoredOverride()
        override.schedule = timetable.name
        override.shift = shift
        // One that seemed older than its user's membership would count as ended, whichever clock was wrong.
        let joinedAt = records[Kinds.teamMember.key(shift.user, team)]?.value?.since
        override.madeAt = max(nextStamp(in: team, for: name), records.nextStamp(above: joinedAt))
        override.madeBy = caller.user
        let hash = derivedHash("override", override.madeAt.wireBytes, records.incarnation.wireBytes)
        let id = "ov_" + Base62.digits(from: hash, count: 12)
        let write = Kinds.scheduleOverride.key(team, id)
            .write(override, at: override.madeAt, expiry: shift.end + Self.historyLength)
        try await records.write([write], by: caller.author, copies: copies)
        return shown(override, id: id)
    }

    /// One that is running ends now.
    package func cancelOverride(
        _ id: String, of name: String, in reference: String, by caller: Caller, copies: CopyCount
    ) async throws(Problem) {
        try caller.require(.manage)
        let team = try teams.find(reference, for: caller, needing: .reader).id
        guard current(in: try find(name, in: team)).contains(where: { $0.id == id }),
            let row = records[Kinds.scheduleOverride.key(team, id)], var override = row.value
        else { throw .notFound("override", id, cure: "It may have ended.") }
        override.shift.period = override.shift.period.clamped(to: 0..<records.time)
        let write = Kinds.scheduleOverride.key(team, id).write(
            override.shift.period.isEmpty ? nil : override, at: records.nextStamp(above: row.stamp), expiry: row.expiry)
        try await records.write([write], by: caller.author, copies: copies)
    }

    private func shift(of draft: OverrideDraft, in team: TeamID, by caller: Caller) throws(Problem) -> UserShift {
        let user = try member(draft.user ?? caller.user.description, of: team)
        guard users.isEnabled(user) else { throw .invalid("field", "That user is disabled, and cannot be on call.") }
        let start = max(draft.start?.milliseconds ?? 0, records.time)
        let end = draft.end.milliseconds
        guard start < end else {
            throw .invalid("field", "An override's \"end\" must be after its \"start\", and in the future.")
        }
        guard end <= records.time + 2 * ShiftReview.horizon else {
            throw .invalid("field", "An override must end within two years.")
        }
        return UserShift(user, start..<end)
    }

    private func current(in timetable: Timetable) -> [(id: String, value: StoredOverride)] {
        timetable.overrides.filter { $0.value.shift.end > records.time && users[$0.value.shift.user] != nil }
    }

    private func shown(_ override: StoredOverride, id: String) -> ShiftOverride {
        ShiftOverride(
            id: id, user: users.personOrID(override.shift.user), start: Timestamp(milliseconds: override.shift.start),
            end: Timestamp(milliseconds: override.shift.end), createdBy: users.personOrID(override.madeBy))
    }
}
