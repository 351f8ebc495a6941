import Testing
import TocsinAccounts
import TocsinDelivery
import TocsinEventLoop
import TocsinInMemory
import TocsinModel
import TocsinPaging
import TocsinRecords
import TocsinTopics

/// What monitors' notices make of incidents: groups of alerts, retries and reminders.
@CoreActor
struct NoticeTests {
    @Test func oneSendersRecoveryLeavesAnothersAlertInTheSameGroup() async throws {
        let team = try await Team()
        let id = try await team.notify(firing: ["eu-1"]).incidentId
        try await team.notify(firing: ["us-1"])
        try await team.notify(resolved: ["us-1"])
        #expect(await team.pushes(within: 25) == ["eu-1 down", "eu-1 down"])
        #expect(try await team.incidents([.open]).map(\.id) == [id])

        try await team.notify(resolved: ["eu-1"])
        #expect(await team.pushes(within: 25) == [])
    }

    @Test func afterAPartialRecoveryAnIncidentIsCalledAfterWhatStillFires() async throws {
        let team = try await Team()
        let id = try await team.notify(firing: ["a"]).incidentId
        for name in ["b", "c", "d"] { try await team.notify(firing: [name]) }
        for (recovered, title) in [("c", "d down"), ("d", "b down"), ("b", "a down")] {
            try await team.notify(resolved: [recovered])
            #expect(try await team.incident(id).title == title)
        }
    }

    @Test(arguments: [false, true]) func aStormOverManyTopicsIsSummedUpWhole(isRestarted: Bool) async throws {
        let team = try await Team()
        for number in 0..<12 {
            try await team.node.publish(.firing("host \(number)", priority: 4), to: "t\(number % 3)", as: team.ann)
            await team.advance(1)
        }
        if isRestarted { try await team.node.restart() }
        await team.advance(125)
        let counts = team.node.alerts(to: "ann").compactMap(\.stormCount)
        #expect(counts.first == 6 && counts.last == 12)
        #expect(counts.count <= (isRestarted ? 3 : 2) && team.pushes().count == 5 + counts.count)
    }

    @Test func twoPeersThatSendOneNoticeAtOnceMakeOneMessage() async throws {
        let team = try await Team()
        let peers = (0..<2).map { _ in Task { try await team.notify(firing: ["eu-1"]).id } }
        #expect(try await peers[0].value == peers[1].value)
        #expect(try await team.incidents().map(\.count) == [1])
        #expect(team.pushes() == ["eu-1 down"])
    }

    @Test func aRetryThatALaterNoticeHasOvertakenIsItsFirstMessage() async throws {
        let team = try await Team(paging: nil)
        let one = try await team.notify(firing: ["a"])
        let two = try await team.notify(firing: ["a", "b"])
        #expect(try await team.notify(firing: ["a"]).id == one.id)
        try await team.notify(firing: ["a"], resolved: ["b"])
        #expect(try await team.notify(firing: ["a", "b"]).id == two.id)
        await team.advance(2)
        #expect(team.pushes() == ["a down", "a b down", "a down"])
        #expect(try await team.incident(one.incidentId).count == 3)
    }

    @Test func anEarlierNoticeThatIsNewsAgainIsNoRetry() async throws {
        let team = try await Team(paging: nil)
        let first = try await team.notify(firing: ["a"])
        try await team.notify(firing: ["a", "b"])
        try await team.answer(first.incidentId, .resolve)
        let again = try await team.notify(firing: ["a"])
        #expect(try await team.incident(again.incidentId).state == .open)
    }

    @Test func aResolutionThatLeavesAlertsOutEndsNothing() async throws {
        let team = try await Team()
        let id = try await team.notify(firing: ["a", "b"], unlisted: 1).incidentId
        let partial = try await team.notify(resolved: ["a", "b"], unlisted: 1)
        #expect(partial.state == .firing && partial.incidentId == id)
        #expect(await team.pushes(within: 25).count == 2)

        try await team.notify(resolved: ["c"])
        #expect(try await team.incident(id).state == .resolved)
    }

    @Test func anAcknowledgedGroupStaysQuietThroughARecoveryAReminderAndARetry() async throws {
        let team = try await Team()
        try await team.addDevice("program", of: "ann", platform: .webhook)
        let id = try await team.notify(firing: ["a", "b"]).incidentId
        try await team.answer(id, .acknowledge)
        await team.jump(600)
        let retry = try await team.notify(firing: ["a", "b"])
        try await team.notify(firing: ["a"], resolved: ["b"])
        try await team.notify(firing: ["a"])
        await team.advance(25)

        #expect(team.pushes() == ["a b down"])
        #expect(team.pushes(to: "program") == ["a b down", "a b down", "a down", "a down"])
        let trail = try await team.trail(of: retry.id, to: "ann")
        #expect(trail.platform == .webhook || trail.reason == "acknowledged")
        #expect(try await team.incident(id).state == .acknowledged)
    }

    @Test func goodNewsAfterAnAnswerMakesNoSound() async throws {
        let team = try await Team()
        try await team.answer(try await team.fire("db"), .acknowledge)
        try await team.publish(MessageDraft(title: "db up", priority: 5, key: "db", state: .resolved))
        await team.advance(3)
        #expect(team.node.alerts(to: "ann").map(\.message.priority) == [5, 2])
    }

    @Test func aNewAlertASecondFiringOrAHigherPriorityPagesAgain() async throws {
        let team = try await Team()
        let id = try await team.notify(firing: ["a"]).incidentId
        try await team.answer(id, .acknowledge)
        try await team.notify(firing: ["a", "b"])
        #expect(await team.pushes(within: 15) == ["a b down"])

        try await team.answer(id, .acknowledge)
        try await team.notify(resolved: ["b"])
        try await team.notify(firing: ["b"], startedAt: 20_000)
        #expect(try await team.incident(id).state == .open)
        try await team.answer(id, .resolve)

        try await team.answer(try await team.fire("disk", priority: 4), .acknowledge)
        try await team.fire("disk", priority: 5)
        #expect(await team.pushes(within: 15) == ["disk down"])
    }

    @Test func aGroupStopsRepeatingWhenOnlyAWarningIsLeft() async throws {
        let team = try await Team()
        let id = try await team.notify(firing: ["critical", "warning"]).incidentId
        try await team.notify(firing: ["warning"], resolved: ["critical"])
        await team.advance(25)
        #expect(team.pushes() == ["critical warning down", "warning down"])
        let incident = try await team.incident(id)
        #expect(incident.state == .open && incident.priority == 3 && incident.title == "warning down")
    }

    @Test(arguments: [false, true]) func aFiringThatComesAfterItsOwnResolutionOpensNothing(hasCome: Bool) async throws {
        let team = try await Team()
        if hasCome { try await team.notify(firing: ["a"]) }
        try await team.notify(resolved: ["a"])
        try await team.notify(firing: ["a"])
        await team.advance(15)
        #expect(team.pushes().last == "a up")
        #expect(try await team.incidents([.open]) == [])

        try await team.notify(firing: ["a"], startedAt: 10_000)
        #expect(try await team.incidents([.open]).count == 1)
    }

    @Test func aWebhookGetsNoFiringAfterItsResolution() async throws {
        let team = try await Team()
        try await team.addDevice("program", of: "ann", platform: .webhook)
        let first = try await team.notify(firing: ["a"])
        try await team.notify(resolved: ["a"])
        #expect(try await team.notify(firing: ["a"]).id == first.id)
        await team.jump(600)
        #expect(try await team.notify(firing: ["a"]).id != first.id)
        await team.advance(2)
        #expect(team.pushes(to: "program") == ["a down", "a up"])
    }

    @Test func aWebhookGetsNoLateFiringOfAnIncidentThatIsStillOpenAndAnswered() async throws {
        let team = try await Team()
        try await team.addDevice("program", of: "ann", platform: .webhook)
        try await team.answer(team.notify(firing: ["a", "b"]).incidentId, .acknowledge)
        try await team.notify(firing: ["b"], resolved: ["a"])
        try await team.notify(firing: ["a"])
        await team.advance(2)
        #expect(team.pushes(to: "program") == ["a b down", "b down"])
    }

    @Test func aRetryWithAnIDAfterTheResolutionOpensNothing() async throws {
        let team = try await Team()
        let first = try await team.publish(.firing("db"), repeatKey: .lasting("1"))
        try await team.publish(.resolved("db"))
        #expect(try await team.publish(.firing("db"), repeatKey: .lasting("1")) == first)
        #expect(await team.pushes(within: 15) == [])
    }

    @Test func aRetryIsToldFromASecondFiringHoweverManyMessagesLieBetween() async throws {
        let team = try await Team()
        let first = try await team.publish(.firing("db"), repeatKey: .recent("firing"))
        for number in 0..<200 {
            try await team.node.publish(MessageDraft(body: "\(number)", priority: 1), to: "ops", as: team.ann)
        }
        #expect(try await team.publish(.firing("db"), repeatKey: .recent("firing")) == first)

        try await team.publish(.resolved("db"), repeatKey: .recent("resolved"))
        let second = try await team.publish(.firing("db"), repeatKey: .recent("firing"))
        #expect(second.id != first.id && second.incidentId != first.incidentId)
        #expect(await team.pushes(within: 12).contains("db down"))
    }

    @Test func aFiringAfterAResolutionByHandIsNoRetry() async throws {
        let team = try await Team()
        let first = try await team.publish(.firing("db"), repeatKey: .recent("firing"))
        try await team.answer(first.incidentId, .resolve)
        let second = try await team.publish(.firing("db"), repeatKey: .recent("firing"))
        #expect(try await team.incident(second.incidentId).state == .open)
    }

    @Test func aKeyThatFlapsIsFoldedAndKeepsItsEscalationsClock() async throws {
        let team = try await Team("bob", paging: PagingRule(priority: 5, repeatSeconds: 30), steps: [45: ["bob"]])
        for _ in 0..<4 {
            try await team.fire("db")
            await team.advance(5)
            try await team.publish(.resolved("db"))
            await team.advance(5)
        }
        let id = try await team.fire("db")
        #expect(team.pushes() == ["db down", "db up", "db down", "db up", "db down"])
        #expect(try await team.incident(id).flapping == true)

        #expect(await team.pushes(to: "bob", within: 7) == ["db down"])
        #expect(await team.pushes(within: 7) == ["db down"])
        try await team.publish(.resolved("db"))
        #expect(await team.pushes(within: 65) == ["db up"])
    }

    @Test func aStormIsTheFirstFewAndThenOneSummaryForEachInterval() async throws {
        let team = try await Team(paging: PagingRule(priority: 5, repeatSeconds: 15))
        try await team.addDevice("program", of: "ann", platform: .webhook)
        var ids: [String] = []
        for number in 0..<30 { ids.append(try await team.fire("host \(number)")) }
        await team.advance(46)

        let alerts = team.node.alerts(to: "ann")
        #expect(alerts.prefix(5).map(\.message.title) == (0..<5).map { "host \($0) down" })
        #expect(alerts.dropFirst(5).map(\.stormCount) == [6, 30, 30, 30])
        let fed = team.node.alerts(to: "program")
        #expect(fed.count { !$0.isRepeat && $0.stormCount == nil } == 30 && fed.count < 45)

        let answered = try await team.node.incidents.answer(
            all: ids, with: .acknowledge, by: team.ann, copies: CopyCount())
        #expect(answered.map(\.id) == ids && answered.allSatisfy { $0.state == .acknowledged })
        #expect(await team.pushes(within: 20) == [])
    }

    @Test func theTrailOfEachFoldedMessageSaysSo() async throws {
        let team = try await Team("bob", paging: nil)
        var ids: [String] = []
        for number in 0..<12 { ids.append(try await team.publish(.firing("host \(number)")).id) }
        await team.advance(2)
        for name in ["ann", "bob"] {
            var reasons: [String?] = []
            for id in ids { reasons.append(try await team.trail(of: id, to: name).reason) }
            // The sixth carried the first summary, and the seventh waits to carry the next.
            #expect(reasons == Array(repeating: nil, count: 7) + Array(repeating: "storm", count: 5))
        }
    }

    @Test func eachMessageOfABusyTopicHasItsOwnTrail() async throws {
        let team = try await Team("bob", paging: nil)
        var ids: [String] = []
        for number in 0..<12 {
            ids.append(try await team.node.publish(MessageDraft(title: "build \(number)"), to: "ops", as: team.ann).id)
        }
        await team.advance(2)
        #expect(try await !team.node.records.read(Kinds.sharedTrail, of: team.topicID).isEmpty)
        for id in ids {
            for name in ["ann", "bob"] {
                let trail = try await team.trail(of: id, to: name)
                #expect(trail.status == .delivered && trail.attempts.map(\.kind) == [.alert])
            }
        }
    }

    @Test func aStormOfLesserIncidentsDoesNotFoldACriticalOne() async throws {
        let team = try await Team()
        for number in 0..<10 { try await team.fire("host \(number)", priority: 4) }
        try await team.fire("db")
        await team.advance(2)
        #expect(team.pushes().contains("db down"))
    }
}
