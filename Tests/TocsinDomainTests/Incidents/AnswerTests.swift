import Testing
import TocsinAccounts
import TocsinEventLoop
import TocsinFeed
import TocsinInMemory
import TocsinModel
import TocsinPaging
import TocsinRecords

/// What people do about incidents, and what they see of them.
@CoreActor
struct AnswerTests {
    @Test func theFirstAcknowledgementStandsUntilItIsTakenBack() async throws {
        let team = try await Team("bob")
        let id = try await team.fire("db")
        let taken = try await team.answer(id, .acknowledge, as: "bob")
        #expect(taken.state == .acknowledged && taken.nextPageAt == nil)
        #expect(await team.pushes(within: 25) == [])
        #expect(try await team.answer(id, .acknowledge).acknowledgedBy?.name == "bob")

        let open = try await team.answer(id, .takeBack(acknowledgedAt: taken.acknowledgedAt))
        #expect(open.state == .open && open.acknowledgedBy == nil)
        #expect(await team.pushes(within: 15) == ["db down", "db down"])

        try await team.answer(id, .acknowledge)
        #expect(try await team.answer(id, .takeBack(acknowledgedAt: taken.acknowledgedAt)).state == .acknowledged)
    }

    @Test func anAcknowledgementLapsesThroughARestartAndTheStepsBeginAgain() async throws {
        var rule = PagingRule(priority: 5, repeatSeconds: 600)
        rule.ackTimeoutSeconds = 30
        let team = try await Team("bob", paging: rule, steps: [10: ["bob"]])
        let id = try await team.fire("db")
        let end = team.time(in: 30)
        #expect(try await team.answer(id, .acknowledge).nextPageAt == end)
        try await team.node.restart()
        #expect(await team.pushes(within: 28) == [])
        #expect(await team.pushes(within: 5) == ["db down"])
        #expect(team.pushes(to: "bob") == [])
        #expect(await team.pushes(to: "bob", within: 10) == ["db down"])
        #expect(try await team.timeline(id).contains("resumed The acknowledgement has lapsed."))
    }

    @Test func aSnoozeIsQuietForItsTimeAndThenPages() async throws {
        let team = try await Team()
        let id = try await team.fire("db")
        let end = team.time(in: 30)
        let snoozed = try await team.answer(id, .snooze(seconds: 30))
        #expect(snoozed.state == .snoozed && snoozed.snoozedUntil == end && snoozed.acknowledgedBy == nil)
        let reminder = try await team.publish(.firing("db"))
        #expect(await team.pushes(within: 29) == [])
        #expect(try await team.trail(of: reminder.id, to: "ann").reason == "snoozed")
        #expect(await team.pushes(within: 15) == ["db down", "db down"])
        #expect(team.pushes().count == 3)
    }

    @Test func anAcknowledgementOutlastsTheSnoozeThatItReplaces() async throws {
        let team = try await Team()
        let id = try await team.fire("db")
        try await team.answer(id, .snooze(seconds: 10))
        try await team.answer(id, .acknowledge)
        #expect(await team.pushes(within: 25) == [])
    }

    @Test(arguments: [IncidentVerb.acknowledge, .resolve, .snooze(seconds: 600)])
    func aLateAnswerDoesNotCoverWhatGotWorse(verb: IncidentVerb) async throws {
        let team = try await Team()
        let seen = try await team.notify(firing: ["a"])
        try await team.notify(firing: ["a", "b"])
        #expect(try await team.answer(seen.incidentId, verb, seeing: seen.id).state == .open)
        #expect(await team.pushes(within: 15) == ["a b down"])
    }

    @Test func aLateAnswerCoversAReminder() async throws {
        let team = try await Team()
        let seen = try await team.publish(.firing("db"))
        try await team.fire("db")
        #expect(try await team.answer(seen.incidentId, .acknowledge, seeing: seen.id).state == .acknowledged)
    }

    @Test func anAssigneeIsPagedAtOnceAndThoseWhoAnsweredAreLeftAlone() async throws {
        let team = try await Team("bob")
        try await team.unsubscribe("bob")
        try await team.open(as: "bob")
        try await team.setQuietHours(of: "bob", until: "24:00")
        let id = try await team.fire("db")
        try await team.answer(id, .acknowledge)
        #expect(try await team.answer(id, .assign(user: "bob")).assignee?.name == "bob")
        #expect(await team.pushes(to: "bob", within: 3) == ["db down"])
        #expect(await team.pushes(to: "bob", within: 10) == ["db down"])

        try await team.answer(id, .acknowledge, as: "bob")
        #expect(await team.pushes(to: "bob", within: 15) == [])
        #expect(team.pushes(to: "ann") == ["db down"])
    }

    @Test func anEndedIncidentTakesNotesAndNothingElse() async throws {
        let team = try await Team()
        let id = try await team.fire("db")
        let resolved = try await team.answer(id, .resolve)
        #expect(resolved.state == .resolved && resolved.resolvedAt != nil)
        #expect(await team.pushes(within: 15) == [])
        let next = try await team.fire("db")

        for verb in [IncidentVerb.acknowledge, .resolve, .note("It was the disk.")] {
            #expect(try await team.answer(id, verb) == resolved)
        }
        for verb in [IncidentVerb.snooze(seconds: 60), .assign(user: "ann"), .takeBack(acknowledgedAt: nil)] {
            #expect(try await refusalStatus { try await team.answer(id, verb) } == 409)
        }
        #expect(try await team.timeline(id).suffix(2) == ["resolved by ann", "noted by ann It was the disk."])
        #expect(try await team.incident(next).state == .open)
    }

    @Test func aNoteThatIsSentAgainCountsOnce() async throws {
        let team = try await Team()
        let id = try await team.fire("db")
        for _ in 0..<2 {
            _ = try await team.node.incidents.answer(
                id, with: .note("Looking."), repeatKey: "1", by: team.ann, copies: CopyCount())
            await team.advance(100)
        }
        #expect(try await team.timeline(id).count { $0.hasPrefix("noted") } == 1)
    }

    @Test func anIncidentWithAllItsNotesTakesNoMoreAndCanBeAnswered() async throws {
        let team = try await Team()
        let id = try await team.fire("db")
        func note(_ number: Int) async throws {
            _ = try await team.node.incidents.answer(
                id, with: .note("Looking."), repeatKey: "\(number)", by: team.ann, copies: CopyCount())
        }
        for number in 1...200 { try await note(number) }
        #expect(try await refusalStatus { try await note(201) } == 403)
        try await note(200)
        #expect(try await team.answer(id, .acknowledge).state == .acknowledged)
    }

    @Test func badAnswersAndStrangersAreRefused() async throws {
        let team = try await Team()
        let stranger = try await team.node.user("stranger")
        let id = try await team.fire("db")
        let faulty: [IncidentVerb] = [
            .snooze(seconds: 4), .snooze(seconds: .max), .assign(user: "stranger"), .assign(user: "nobody"), .note(" "),
            .note(String(repeating: "x", count: 4097)),
        ]
        for verb in faulty { #expect(try await refusalStatus { try await team.answer(id, verb) } == 400) }
        for unknown in ["", "in_", id + "0", String(id.dropLast())] {
            #expect(try await refusalStatus { try await team.answer(unknown, .acknowledge) } == 404)
        }
        #expect(try await refusalStatus { _ = try await team.node.incidents.incident(id, for: stranger) } == 404)
    }

    @Test func oneUnknownIDAmongManyChangesNothing() async throws {
        let team = try await Team()
        let ids = [try await team.fire("db"), try await team.fire("web")]
        func resolve(_ ids: [String]) async throws {
            _ = try await team.node.incidents.answer(all: ids, with: .resolve, by: team.ann, copies: CopyCount())
        }
        #expect(try await refusalStatus { try await resolve(ids + [ids[0] + "0"]) } == 404)
        #expect(try await refusalStatus { try await resolve(Array(repeating: ids[0], count: 1001)) } == 400)
        #expect(try await team.incidents([.open]).count == 2)
        try await resolve(ids + ids)
        #expect(try await team.incidents([.resolved]).count == 2)
    }

    @Test func theListIsNewestFirstInPagesAndByStateAndTopic() async throws {
        let team = try await Team()
        var ids: [String] = []
        for number in 0..<7 { ids.insert(try await team.fire("host \(number)", priority: 3), at: 0) }
        try await team.answer(ids[1], .acknowledge)
        try await team.answer(ids[2], .snooze(seconds: 600))
        for index in [0, 3, 6] { try await team.answer(ids[index], .resolve) }
        try await team.node.publish(.firing("other"), to: "other", as: team.ann)
        try await team.node.restart()

        func list(_ states: Set<Incident.State>) async throws -> [String] {
            var found: [String] = []
            var next: String?
            repeat {
                let page = try await team.node.incidents.page(
                    in: "ops", states: states, for: team.ann, page: next, limit: 2)
                #expect(page.items.count <= 2)
                found += page.items.map(\.id)
                next = page.next
            } while next != nil
            return found
        }
        #expect(try await list(Set(Incident.State.allCases)) == ids)
        #expect(try await list([.open]) == [ids[4], ids[5]])
        #expect(try await list([.acknowledged, .snoozed]) == [ids[1], ids[2]])
        #expect(try await list([.resolved]) == [ids[0], ids[3], ids[6]])
        #expect(try await team.incidents().map(\.id).dropFirst() == ids[...])
    }

    @Test func theTimelineSaysWhatHappenedWhoDidItAndWhoWasPaged() async throws {
        let team = try await Team("bob", steps: [35: ["bob"]])
        let id = try await team.fire("db")
        await team.advance(37)
        try await team.answer(id, .acknowledge, as: "bob")
        try await team.answer(id, .note("The disk is full."), as: "bob")
        try await team.answer(id, .takeBack(acknowledgedAt: nil), as: "bob")
        let end = team.time(in: 60)
        try await team.answer(id, .snooze(seconds: 60))
        try await team.answer(id, .assign(user: "bob"))
        await team.advance(2)
        try await team.publish(.resolved("db"))
        #expect(
            try await team.timeline(id) == [
                "raised db down", "paged ann.", "paged ann. It has been repeated 3 times.", "paged Step 1: bob.",
                "acknowledged by bob", "noted by bob The disk is full.", "unacknowledged by bob",
                "snoozed by ann Until \(end).", "assigned by ann To bob.", "paged bob.", "resolved db up",
            ])
    }

    @Test func theFeedsLatestWordOnAnIncidentIsItsState() async throws {
        let team = try await Team("bob")
        let position = try await team.node.feed.end(for: team["bob"])
        let id = try await team.fire("db")
        await team.advance(15)
        let taken = try await team.answer(id, .acknowledge)
        let page = try await team.node.feed.page(for: team["bob"], from: position, limit: 100)
        struct Word: Decodable {
            let version: String
            let data: Incident
        }
        let words = try page.changes.filter { $0.id == id }.map { try JSON.decode(Word.self, from: $0.json) }
        #expect(words.max { $0.version < $1.version }?.data == taken)
    }
}
