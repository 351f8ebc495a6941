import Testing
import TocsinAccounts
import TocsinDelivery
import TocsinEventLoop
import TocsinFeed
import TocsinInMemory
import TocsinModel
import TocsinRecords
import TocsinTopics

@testable import TocsinPaging

/// When a page repeats, and what ends it.
@CoreActor
struct PagingRuleTests {
    @Test func aPageRepeatsThroughARestartWithoutNewMessages() async throws {
        let team = try await Team()
        try await team.fire("below", priority: 4)
        try await team.answer(try await team.fire("acknowledged"), .acknowledge)
        try await team.fire("over")
        try await team.publish(.resolved("over"))
        let open = try await team.publish(.firing("open"))
        #expect(await team.pushes(within: 15) == ["open down"])

        try await team.node.restart()
        #expect(await team.pushes(within: 17) == ["open down", "open down"])
        #expect(try await team.node.messages(in: "ops", for: team.ann).count == 5)
        #expect(
            try await team.trail(of: open.id, to: "ann").attempts.map(\.kind) == [.alert, .repeat, .repeat, .repeat])
    }

    @Test func aPageThatFellDueWhileTheNodeWasDownIsMadeOnce() async throws {
        let team = try await Team()
        try await team.fire("db")
        await team.advance(3)
        try await team.node.restart(after: .seconds(600))
        await team.advance(4)
        #expect(team.pushes() == ["db down", "db down"])
    }

    @Test func aSenderMayAskForRepeatsAndSayForHowLong() async throws {
        let team = try await Team(paging: nil)
        var draft = MessageDraft(title: "look", repeatSeconds: 5)
        draft.repeatForSeconds = 10
        try await team.publish(draft)
        await team.advance(40)
        #expect(team.pushes() == ["look", "look", "look", "Nobody answered: look"])
    }

    @Test(arguments: [false, true]) func acknowledgingYesterdaysMessageLeavesTodaysPage(byTicket: Bool) async throws {
        let team = try await Team()
        let first = try await team.publish(.firing("db"))
        try await team.publish(.resolved("db"))
        let second = try await team.fire("db")
        #expect(first.incidentId != second)

        let acknowledgements = team.node.acknowledgements
        if byTicket {
            let tickets = try await acknowledgements.tickets(for: team.ann)
            let ticket = tickets.ticket(for: first.id, in: try await team.topicID, user: team.ann.user)
            _ = try await acknowledgements.acknowledge(ticket: ticket, copies: CopyCount())
        } else {
            _ = try await acknowledgements.acknowledge(first.id, in: "ops", by: team.ann, copies: CopyCount())
        }
        #expect(try await team.incident(second).state == .open)
        #expect(await team.pushes(within: 25) == ["db down", "db down"])
    }

    @Test func aKeyPagesAfterAResolutionWhoseClockWasAnHourFast() async throws {
        let team = try await Team()
        try await team.fire("db")
        team.node.clock.error = .seconds(3600)
        try await team.publish(.resolved("db"))
        team.node.clock.error = .zero
        await team.advance(3)

        let id = try await team.fire("db")
        #expect(await team.pushes(within: 25).count { $0 == "db down" } >= 2)
        try await team.node.restart()
        #expect(await team.pushes(within: 10) == ["db down"])
        #expect(try await team.incidents([.open]).map(\.id) == [id])
    }

    @Test func aPageOutlastsAShortRetention() async throws {
        let rule = PagingRule(priority: 5, repeatSeconds: 20, repeatForSeconds: 60)
        let team = try await Team(paging: rule, retentionSeconds: 5)
        try await team.publish(MessageDraft(title: "db down", body: "the disk", priority: 5))
        await team.advance(30)
        try await team.node.restart()
        await team.advance(32)
        #expect(team.node.alerts(to: "ann").prefix(4).map(\.message.body) == Array(repeating: "the disk", count: 4))
    }

    @Test func managersAreToldOnceOfAPageThatRunsOut() async throws {
        let team = try await Team(
            "bob", "max", paging: PagingRule(priority: 5, repeatSeconds: 10, repeatForSeconds: 20))
        _ = try await team.node.members.grant(.manager, to: "max", in: "ops", by: team.ann, copies: CopyCount())
        try await team.unsubscribe("max")
        let id = try await team.fire("db")
        await team.advance(60)

        #expect(team.pushes(to: "bob") == ["db down", "db down", "db down"])
        #expect(team.pushes(to: "ann") == team.pushes(to: "bob") + ["Nobody answered: db down"])
        #expect(team.pushes(to: "max") == ["Nobody answered: db down"])
        let incident = try await team.incident(id)
        #expect(incident.state == .open && incident.unanswered == true && incident.nextPageAt == nil)
        #expect(incident.timeline?.last?.event == "expired")
        #expect(team.node.paging.runner.failedPages.map(\.id.description) == [id])
    }

    @Test func managersAreToldOfAPageThatReachesNobodyUntilSomebodySubscribes() async throws {
        let team = try await Team()
        try await team.unsubscribe("ann")
        let id = try await team.fire("db")
        #expect(await team.pushes(within: 35) == ["Nobody can be paged: db down"])
        #expect(try await team.incident(id).unreachable == true)

        _ = try await team.node.members.setSubscribed(true, to: "ops", for: team.ann, copies: CopyCount())
        #expect(await team.pushes(within: 10) == ["db down"])
        #expect(try await team.incident(id).unreachable == nil)
    }

    @Test func onANewTopicOnlyACriticalFiringRepeats() async throws {
        let team = try await Team(paging: nil)
        let id = try await team.fire("db")
        try await team.fire("disk", priority: 4)
        try await team.publish(MessageDraft(title: "urgent news", priority: 5))
        await team.jump(295)
        #expect(team.pushes().count == 3)
        #expect(await team.pushes(within: 10) == ["db down"])

        try await team.answer(id, .acknowledge)
        await team.jump(600)
        #expect(team.pushes().count == 4)
    }

    @Test func theDefaultCanBeTurnedOff() async throws {
        let team = try await Team(paging: nil)
        var settings = TopicChanges()
        settings.paging = .some(nil)
        _ = try await team.node.topics.update("ops", with: settings, by: team.ann, copies: CopyCount())
        #expect(try await team.incident(try await team.fire("db")).nextPageAt == nil)
        await team.jump(600)
        #expect(team.pushes() == ["db down"])
    }

    @Test func aLessUrgentMessageWithTheSameKeyEndsThePage() async throws {
        let team = try await Team()
        let open = try await team.publish(MessageDraft(title: "door open", priority: 5, key: "door"))
        try await team.publish(MessageDraft(title: "door closed", key: "door"))
        await team.advance(25)
        #expect(team.pushes() == ["door open", "door closed"])
        #expect(try await team.incident(open.incidentId).state == .resolved)
    }

    @Test func aRemarkUnderTheKeyOfAFiringDoesNotEndItsPages() async throws {
        let team = try await Team()
        let id = try await team.fire("db")
        try await team.publish(MessageDraft(title: "looking at it", key: "db"))
        await team.advance(15)
        #expect(team.pushes() == ["db down", "looking at it", "db down"])
        #expect(try await team.incident(id).priority == 5)
    }

    @Test func snoozesHaveALimitThatSparesTheAcknowledgement() async throws {
        let team = try await Team()
        let id = try await team.fire("db")
        for _ in 0..<200 { try await team.answer(id, .snooze(seconds: 60)) }
        let refusal = await #expect(throws: Problem.self) { try await team.answer(id, .snooze(seconds: 60)) }
        #expect(refusal?.code == "quota_exceeded")
        #expect(try await team.answer(id, .acknowledge).state == .acknowledged)
    }

    @Test func anAnswerThatSawAnEarlierOutageIsRefused() async throws {
        let team = try await Team()
        let earlier = try await team.publish(.firing("db"))
        try await team.publish(.resolved("db"))
        let id = try await team.fire("db")
        await #expect(throws: Problem.self) { try await team.answer(id, .acknowledge, seeing: earlier.id) }
        #expect(try await team.incident(id).state == .open)
    }

    @Test func aSenderWithdrawsAPageByItsKeyOrItsID() async throws {
        let team = try await Team()
        try await team.fire("db")
        let lone = try await team.publish(MessageDraft(title: "lone", priority: 5))
        for name in ["db", lone.id, "unknown"] {
            try await team.node.incidents.withdraw(name, in: "ops", by: team.ann, copies: CopyCount())
        }
        #expect(await team.pushes(within: 25) == [])
    }

    @Test func aReplacedMessageDoesNotReturnWhenItsSuccessorRunsOut() async throws {
        let team = try await Team(paging: nil)
        for (title, seconds) in [("first", 3600), ("second", 10)] {
            var draft = MessageDraft(title: title, key: "db", repeatSeconds: 5)
            draft.repeatForSeconds = seconds
            try await team.publish(draft)
        }
        await team.advance(30)
        try await team.node.restart()
        await team.advance(20)
        #expect(team.pushes() == ["first", "second", "second", "second", "Nobody answered: second"])
    }

    @Test func aNewRuleMakesNoIncidentOfEarlierMessages() async throws {
        let team = try await Team(paging: nil)
        let position = try await team.node.feed.end(for: team.ann)
        try await team.publish(MessageDraft(title: "news", priority: 5, key: "news"))
        var settings = TopicChanges()
        settings.paging = Team.everyTenSeconds
        _ = try await team.node.topics.update("ops", with: settings, by: team.ann, copies: CopyCount())
        #expect(await team.pushes(within: 15) == [])
        #expect(try await team.incidents() == [])
        let page = try await team.node.feed.page(for: team.ann, from: position, limit: 100)
        #expect(page.changes.map(\.kind).filter { $0 != .topic } == [.message])
    }

    @Test func resolvedKeysAreNotKeptAmongThoseWithWork() async throws {
        let team = try await Team()
        for number in 0..<20 {
            try await team.fire("key \(number)")
            try await team.publish(.resolved("key \(number)"))
        }
        try await team.fire("open")
        #expect(team.node.paging.log.liveEntries.count == 1)
        try await team.node.restart()
        #expect(team.node.paging.log.liveEntries.count == 1)
    }

    @Test func aPageGoesOnWhileTheDiskTakesNothing() async throws {
        let team = try await Team("bob", steps: [25: ["bob"]])
        let id = try await team.fire("db")
        await team.advance(3)
        team.node.disk.failure = "The disk is full."
        #expect(await team.pushes(within: 30) == ["db down", "db down", "db down"])
        #expect(team.pushes(to: "bob") == ["db down", "db down"])

        team.node.disk.failure = nil
        await team.advance(10)
        try await team.answer(id, .acknowledge)
        try await team.node.restart()
        #expect(await team.pushes(within: 25) == [])
    }

    @Test func anAcknowledgementThatCannotBeStoredIsRefusedAndEndsNothing() async throws {
        let team = try await Team()
        let id = try await team.fire("db")
        team.node.disk.failure = "The disk is full."
        #expect(try await refusalStatus { try await team.answer(id, .acknowledge) } ?? 0 >= 500)
        #expect(await team.pushes(within: 25) == ["db down", "db down"])
    }

    @Test func quietHoursLetOnlyPriorityFivePass() async throws {
        let team = try await Team(paging: nil)
        try await team.setQuietHours(of: "ann", until: "24:00")
        let high = try await team.publish(MessageDraft(title: "high", priority: 4))
        try await team.publish(MessageDraft(title: "top", priority: 5))
        await team.advance(3)
        #expect(try await team.trail(of: high.id, to: "ann").status == .quietHours)

        try await team.node.quietTimes.set(nil, for: AccountAccess(team.ann), copies: CopyCount())
        try await team.publish(MessageDraft(title: "morning"))
        await team.advance(3)
        #expect(team.pushes() == ["top", "morning"])
    }
}
