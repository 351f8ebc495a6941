import Testing
import TocsinAccounts
import TocsinDelivery
import TocsinEventLoop
import TocsinInMemory
import TocsinModel
import TocsinPaging
import TocsinRecords
import TocsinReplication
import TocsinTopics

/// Whom a step that names a schedule pages.
@CoreActor
struct OnCallPagingTests {
    @Test func aStepInAGapGivesWayAtOnceAndTheGapWasAnnounced() async throws {
        let stage = try await OnCallStage()
        try await stage.put(["ann"], only: [.init(days: ["mon-fri"])])
        try await stage.escalate([0: "@primary", 600: "bob"])
        let announcement = try #require(stage.notices(to: "max", about: "Gaps in primary").first)
        #expect(announcement.body.contains("Sat 2027-01-16 00:00 to Mon 2027-01-18 00:00"))

        await stage.jump(to: "16T10:00")
        let id = try await stage.fire("db")
        #expect(stage.paged(for: "db") == ["bob"])
        #expect(
            try await stage.timeline(id).suffix(2) == [
                "skipped Step 1: nobody is on call for primary.", "paged Step 2: bob.",
            ])
        let review = await stage.node.paging.onCall.checks.review(for: try stage.node.domain.operator)
        #expect(review.count == 1 && review.faults == [] && review.notes.count == 1)

        try await stage.escalate([0: "@primary"])
        let faults = await stage.node.paging.onCall.checks.review(for: try stage.node.domain.operator).faults
        #expect(
            faults == ["No step of ops:alerts reaches anybody from Sat 2027-01-16 10:00 to Mon 2027-01-18 00:00 UTC."])
    }

    @Test func anIncidentThatReachedNobodyInAGapPagesWhoeverComesOnCall() async throws {
        let stage = try await OnCallStage()
        try await stage.put(["ann"], only: [.init(days: ["mon-fri"])])
        try await stage.escalate([0: "@primary"], startOver: .init(afterSeconds: 600, times: 2))
        await stage.jump(to: "16T10:00")
        let id = try await stage.fire("db")
        await stage.jump(to: "17T23:58")
        #expect(stage.paged(for: "db") == [])
        #expect(stage.node.alerts(to: "max").map(\.message.title).contains("Nobody can be paged: db down"))

        await stage.jump(to: "18T00:00")
        await stage.jump(to: "18T00:02")
        #expect(stage.paged(for: "db") == ["ann"])
        #expect(try await stage.node.incidents.incident(id, for: stage["max"]).unreachable == nil)
    }

    @Test func anAcknowledgementThatLapsesAfterAHandOffPagesTheNewPersonToo() async throws {
        let stage = try await OnCallStage()
        try await stage.put(["ann", "bob"], start: "2027-01-08T09:00")
        var paging = PagingRule(priority: 5, repeatSeconds: 300)
        paging.ackTimeoutSeconds = 1800
        try await stage.escalate([0: "@primary"], paging: paging)
        await stage.jump(to: "15T08:50")
        let id = try await stage.fire("db")
        _ = try await stage.node.incidents.answer(id, with: .acknowledge, by: stage["ann"], copies: CopyCount())
        await stage.jump(to: "15T09:20")
        #expect(stage.paged(for: "db") == ["ann"])
        await stage.node.advance(seconds: 5)
        #expect(stage.paged(for: "db").sorted() == ["ann", "ann", "bob"])
    }

    @Test func anEscalationStartsOverWithWhoeverIsOnCallByThen() async throws {
        let stage = try await OnCallStage()
        try await stage.put(["ann", "bob"], start: "2027-01-08T09:00")
        try await stage.escalate([0: "@primary", 300: "cy"], startOver: .init(afterSeconds: 600, times: 1))
        await stage.jump(to: "15T08:50")
        let id = try await stage.fire("db")
        await stage.jump(to: "15T08:56")
        #expect(try await stage.node.incidents.incident(id, for: stage["max"]).next?.map(\.name) == ["bob"])
        for time in ["15T09:06", "15T09:11", "15T09:20"] { await stage.jump(to: time) }
        #expect(stage.paged(for: "db") == ["ann", "cy", "bob", "cy"])
        #expect(try await stage.timeline(id).contains("paged Step 1, round 2: bob (primary)."))
        #expect(stage.node.alerts(to: "max").map(\.message.title).contains("Nobody answered: db down"))
    }

    @Test func theManagersArePagedForAScheduleThatCannotBeRead() async throws {
        let stage = try await OnCallStage()
        let saved = try await stage.put(["ann"])
        try await stage.escalate([0: "@primary"])
        var version = ScheduleVersion()
        version.name = "primary"
        version.madeAt = stage.node.records.nextStamp()
        version.settings = AsJSON(ScheduleSettings(timeZone: "Mars/Olympus", layers: saved.layers))
        let write = Kinds.scheduleVersion.key(stage.team.id, "newer").write(version, at: version.madeAt)
        try await stage.node.records.write([write], by: .system)

        try await stage.fire("db")
        #expect(stage.paged(for: "db") == ["max"])
        #expect(try await refusalStatus { _ = try stage.shifts(until: "30T00:00") } == 503)
    }

    @Test func aTestPageRingsAndSaysWhomItPages() async throws {
        let stage = try await OnCallStage()
        try await stage.put(["ann"])
        try await stage.escalate([0: "@primary", 300: "bob", 600: "cy"])
        try await stage.signOutDevice(of: "bob")
        let page = try await stage.node.paging.onCall.checks.sendTestPage(
            to: "alerts", from: stage["max"], repeatKey: nil, copies: CopyCount())
        await stage.node.advance(seconds: 2)
        #expect(page.paged.map(\.name) == ["ann"])
        #expect(page.steps.map { $0.people.map(\.name) } == [["ann"], [], ["cy"]])
        #expect(page.steps[1].unreachable.map(\.name) == ["bob"])
        #expect(stage.node.alerts(to: "ann").last?.message.incidentId == page.incidentId)
    }

    @Test(arguments: [false, true])
    func somebodyWhoIsDisabledOrDeletedIsNotSaidToBePagedAndTheManagersAreTold(isDeleted: Bool) async throws {
        let stage = try await OnCallStage()
        let node = stage.node
        try await stage.escalate([0: "ann", 60: "bob"], paging: PagingRule(priority: 4, repeatSeconds: 300))
        let earlier = try await stage.fire("db")
        if isDeleted {
            try await node.users.delete("ann", by: node.domain.operator, copies: CopyCount())
        } else {
            _ = try await node.users.update(
                "ann", disabled: true, password: nil, by: node.domain.operator, copies: CopyCount())
        }
        await node.advance(seconds: 3)
        #expect(stage.notices(to: "max", about: "cannot be reached").count == 1)

        let later = try await stage.fire("web")
        await stage.jump(to: "15T08:06")
        #expect(try await stage.timeline(earlier).last == "paged bob.")
        #expect(try await stage.timeline(later).filter { $0.contains("ann") || $0.contains("us_") } == [])
    }

    @Test func aCallBelowPriority4IsPushedAtOnceToADeviceThatIsStreaming() async throws {
        let stage = try await OnCallStage()
        let node = stage.node
        var changes = TopicChanges()
        changes.escalation = EscalationRule(priority: 3, steps: [.init(afterSeconds: 0, users: ["ann"])])
        _ = try await node.topics.update("alerts", with: changes, by: stage["max"], copies: CopyCount())
        for device in node.devices.allEnabled(of: stage["ann"].user) {
            await node.presence.setStreaming(true, device: device)
        }
        try await node.publish(.firing("db", priority: 3), to: "alerts", as: stage["max"])
        await node.advance(seconds: 1)
        #expect(stage.paged(for: "db") == ["ann"])
    }
}
