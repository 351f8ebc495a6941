import Testing
import TocsinAccounts
import TocsinEventLoop
import TocsinInMemory
import TocsinModel
import TocsinPaging
import TocsinRecords

/// What edits, overrides and departures do to shifts.
@CoreActor
struct ScheduleEditTests {
    @Test func whoeverIsOnCallStaysWhenAnotherIsTakenOutAndThePastDoesNotChange() async throws {
        let stage = try await OnCallStage()
        try await stage.put(["ann", "bob", "cy"], start: "2027-01-14T09:00", every: "1d")
        await stage.jump(to: "15T12:00")
        try await stage.put(["bob", "cy"], start: "2027-01-14T09:00", every: "1d")
        #expect(try stage.shifts(until: "18T00:00") == ["ann 15T08:00", "bob 15T09:00", "cy 16T09:00", "bob 17T09:00"])

        await stage.jump(to: "15T13:00")
        try await stage.put(["ann", "cy"], start: "2027-01-14T09:00", every: "1d")
        #expect(try stage.shifts(until: "17T00:00") == ["ann 15T08:00", "bob 15T09:00", "cy 15T13:00", "ann 16T09:00"])
    }

    @Test func theSameSettingsChangeNothingAndComeBackAsTheyWerePut() async throws {
        let stage = try await OnCallStage()
        let users = ["ANN", stage["bob"].user.description]
        let only = [ScheduleSettings.Window(days: ["Mon-Fri"], from: "9:00")]
        let first = try await stage.put(users, start: "2027-01-11 09:00", every: "1 week", only: only)
        #expect(first.layers == [.init(users: users, start: "2027-01-11 09:00", every: "1 week", only: only)])
        #expect(first.people["ANN"]?.name == "ann")

        try await stage.node.teams.revoke("bob", from: stage.team, copies: CopyCount())
        #expect(try await stage.put(users, start: "2027-01-11 09:00", every: "1 week", only: only) == first)
        try await stage.node.restart()
        #expect(try stage.schedules.schedule(named: "Primary", in: "ops", for: stage["cy"]) == first)
    }

    @Test func anEditCanWaitForItsTime() async throws {
        let stage = try await OnCallStage()
        try await stage.put(["ann"])
        try await stage.put(["bob"], from: "20T10:00")
        try await stage.put(["bob"])
        #expect(try stage.shifts(until: "30T00:00") == ["ann 15T08:00", "bob 20T10:00"])
        try await stage.put(["cy"], from: "19T10:00")
        #expect(try stage.shifts(until: "30T00:00") == ["ann 15T08:00", "cy 19T10:00"])
    }

    @Test func theLatestOverrideWinsInTheListInPagingAndInTheCalendar() async throws {
        let stage = try await OnCallStage()
        try await stage.put(["ann", "max"])
        try await stage.escalate([0: "@primary"])
        try await stage.override("bob", from: "15T12:00", to: "17T12:00")
        try await stage.override("cy", from: "16T10:00", to: "16T12:00")
        let expected = ["ann 15T08:00", "bob 15T12:00", "cy 16T10:00", "bob 16T12:00", "ann 17T12:00"]
        #expect(try stage.shifts(until: "18T00:00") == expected)

        let calendars = stage.node.paging.onCall.calendars
        let feed = try await calendars.create(
            of: ("ops", "primary"), for: stage["cy"], baseURL: "", copies: CopyCount())
        let lines = String(decoding: try await calendars.text(ofFile: feed.url), as: UTF8.self).split(separator: "\r\n")
        let names = lines.filter { $0.hasPrefix("SUMMARY:") }.map { $0.dropFirst(8).prefix { $0 != " " } }
        #expect(names.prefix(5) == ["ann", "bob", "cy", "bob", "ann"])
        #expect(lines.contains("DTSTART:20270116T100000Z") && lines.contains("DTEND:20270116T120000Z"))

        for shift in expected {
            if shift != expected[0] { await stage.jump(to: String(shift.suffix(8))) }
            try await stage.fire(shift)
            #expect(stage.paged(for: shift) == [String(shift.dropLast(9))])
        }
    }

    @Test func anOverrideIsMadeOnceAndNeitherItNorItsCancellingChangesThePast() async throws {
        let stage = try await OnCallStage()
        try await stage.put(["ann"])
        await stage.jump(to: "15T10:00")
        let running = try await stage.override("bob", from: "15T09:00", to: "16T00:00")
        #expect(try await stage.override("bob", from: "15T09:00", to: "16T00:00") == running)
        let later = try await stage.override("cy", from: "17T09:00", to: "18T00:00")
        await stage.jump(to: "15T11:00")
        for id in [running.id, later.id] {
            try await stage.schedules.cancelOverride(
                id, of: "primary", in: "ops", by: stage["ann"], copies: CopyCount())
        }
        #expect(try stage.shifts(until: "30T00:00") == ["ann 15T08:00", "bob 15T10:00", "ann 15T11:00"])
        #expect(try stage.schedules.overrides(of: "primary", in: "ops", for: stage["ann"]) == [])
    }

    @Test(arguments: ["leaves", "is disabled", "is deleted"])
    func somebodyWhoHasGoneCoversNothingFromThenOn(way: String) async throws {
        let stage = try await OnCallStage()
        let node = stage.node
        try await stage.put(["ann"])
        try await stage.override("bob", from: "15T09:00", to: "17T00:00")
        await stage.jump(to: "15T12:00")
        switch way {
        case "leaves": try await node.teams.revoke("bob", from: stage.team, copies: CopyCount())
        case "is deleted": try await node.users.delete("bob", by: node.domain.operator, copies: CopyCount())
        default:
            _ = try await node.users.update(
                "bob", disabled: true, password: nil, by: node.domain.operator, copies: CopyCount())
        }
        await stage.jump(to: "15T13:00")
        #expect(try stage.shifts(until: "30T00:00").map { $0.suffix(8) } == ["15T08:00", "15T09:00", "15T12:00"])
        #expect(try await stage.schedules.onCall(for: stage["cy"]).map(\.user?.name) == ["ann"])
        #expect(stage.notices(to: "ann", about: "on call now").count == 2)
    }

    @Test func overridesEndWithAMembershipAndDoNotComeBackWithIt() async throws {
        let stage = try await OnCallStage()
        try await stage.put(["ann"])
        try await stage.override("bob", from: "15T08:00", to: "17T00:00")
        try await stage.override("bob", from: "20T08:00", to: "21T00:00")
        try await stage.node.teams.revoke("bob", from: stage.team, copies: CopyCount())
        await stage.node.advance(seconds: 3)
        #expect(try stage.schedules.overrides(of: "primary", in: "ops", for: stage["ann"]) == [])

        _ = try await stage.node.teams.grant(.reader, to: "bob", in: stage.team, copies: CopyCount())
        await stage.node.advance(seconds: 3)
        #expect(try await stage.schedules.onCall(for: stage["cy"]).map(\.user?.name) == ["ann"])
        let fresh = try await stage.override("bob", from: "22T08:00", to: "23T00:00")
        #expect(try stage.schedules.overrides(of: "primary", in: "ops", for: stage["ann"]) == [fresh])
    }

    @Test func aScheduleThatIsNamedCannotBeDeletedAndANewOneInheritsNoOverride() async throws {
        let stage = try await OnCallStage()
        try await stage.put(["ann"])
        try await stage.override("bob", from: "16T09:00", to: "17T00:00")
        try await stage.escalate([0: "@primary"])
        func delete() async throws {
            try await stage.schedules.delete(named: "primary", in: "ops", by: stage["max"], copies: CopyCount())
        }
        #expect(try await refusalStatus(of: delete) == 409)
        try await stage.escalate([0: "ann"])
        try await delete()
        #expect(try await refusalStatus { try await stage.escalate([0: "@primary"]) } == 400)
        try await stage.put(["cy"])
        #expect(try stage.shifts(until: "30T00:00") == ["ann 15T08:00", "cy 15T08:00"])
    }

    @Test func badSettingsAndWrongCallersAreRefused() async throws {
        let stage = try await OnCallStage()
        let stranger = try await stage.node.user("stranger")
        let saved = try await stage.put(["ann"])
        let mistakes: [@CoreActor () async throws -> Void] = [
            { try await stage.put([]) }, { try await stage.put(["stranger"]) },
            { try await stage.put(["ann"], every: "7") },
            { try await stage.put(["ann"], every: "99999999999999d") }, { try await stage.put(["ann"], only: []) },
            { try await stage.put(["ann"], start: "2027-01-11T09:00:00Z") },
            { try await stage.put(["ann"], start: "2027-02-30") },
            { try await stage.put(["ann"], only: [.init(days: ["mon-"])]) },
            { try await stage.put(["ann"], only: [.init(from: "25:00")]) },
            { try await stage.put(["ann"], named: "a:b") },
            { try await stage.override("stranger", from: "16T00:00", to: "17T00:00") },
            { try await stage.override("bob", from: "13T00:00", to: "14T00:00") },
        ]
        for (index, mistake) in mistakes.enumerated() {
            #expect(try await refusalStatus(of: mistake) == 400, "\(index)")
        }
        for (caller, status) in [(stage["ann"], 403), (stranger, 404)] {
            let refusal = try await refusalStatus {
                _ = try await stage.schedules.save(
                    saved.settings, named: "other", in: "ops", by: caller, copies: CopyCount())
            }
            #expect(refusal == status)
        }
        #expect(try stage.schedules.all(in: "ops", for: stage["ann"]) == [saved])
    }

    @Test func aCalendarEndsWhenItIsRevokedOrItsUserLeaves() async throws {
        let stage = try await OnCallStage()
        try await stage.put(["ann", "bob"])
        let calendars = stage.node.paging.onCall.calendars
        func feed(_ schedule: (team: String, name: String)?) async throws -> CalendarFeed {
            try await calendars.create(of: schedule, for: stage["ann"], baseURL: "", copies: CopyCount())
        }
        func status(of file: String) async throws -> Int? {
            try await refusalStatus { _ = try await calendars.text(ofFile: file) }
        }
        func ids(in file: String) async throws -> [Substring] {
            String(decoding: try await calendars.text(ofFile: file), as: UTF8.self).split(separator: "\r\n").filter {
                $0.hasPrefix("UID")
            }
        }
        let own = try await feed(nil)
        let whole = try await feed(("ops", "primary"))
        #expect(try await feed(nil) == own)
        #expect(try await status(of: String(own.url.dropLast(5)) + "x.ics") == 404)
        let before = try await ids(in: own.url)
        await stage.jump(to: "17T00:00")
        #expect(try await ids(in: own.url).starts(with: before) && before.count > 10)

        try await calendars.revoke(own.id, for: stage["ann"], copies: CopyCount())
        #expect(try await status(of: feed(nil).url) == nil)
        #expect(try await status(of: own.url) == 404)
        try await stage.node.teams.revoke("ann", from: stage.team, copies: CopyCount())
        #expect(try await status(of: whole.url) == 404)
    }
}
