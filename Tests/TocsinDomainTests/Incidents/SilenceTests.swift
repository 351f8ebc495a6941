import Testing
import TocsinAccounts
import TocsinEventLoop
import TocsinInMemory
import TocsinModel
import TocsinPaging
import TocsinRecords

@CoreActor
struct SilenceTests {
    @discardableResult
    private func silence(_ team: Team, from start: Int? = nil, to end: Int, match: Silence.Match? = nil) async throws
        -> Silence
    {
        let draft = SilenceDraft(start: start.map { team.time(in: $0) }, end: team.time(in: end), match: match)
        return try await team.node.silences.create(draft, in: "ops", by: team.ann, copies: CopyCount())
    }

    @Test func aSilenceBookedAheadStoresAllAndPagesWhatStillFiresAtItsEnd() async throws {
        let team = try await Team()
        try await team.addDevice("program", of: "ann", platform: .webhook)
        let booked = try await silence(team, from: 15, to: 7215)
        let before = try await team.fire("z")
        await team.advance(25)
        try await team.fire("x")
        try await team.publish(.resolved("x"))
        let staying = try await team.publish(.firing("y", priority: 4))
        try await team.publish(MessageDraft(title: "news"))
        try await team.node.restart()
        await team.jump(7180)

        #expect(team.pushes() == ["z down", "z down"] && team.pushes(to: "program") == team.pushes())
        #expect(try await team.incident(before).silencedUntil == booked.end)
        #expect(try await team.trail(of: staying.id, to: "ann").reason == "silenced")
        #expect(try await team.node.messages(in: "ops", for: team.ann).count == 5)
        #expect(await team.pushes(within: 14).sorted() == ["y down", "z down"])
        #expect(await team.pushes(within: 10) == ["z down"])
        #expect(try await team.node.silences.all(in: "ops", for: team.ann) == [])
    }

    @Test func silencesThatWereEndedEarlyCountUntilTheirOwnEnd() async throws {
        let team = try await Team()
        let topic = try await team.topicID
        let records = team.node.records
        let ended = (0..<4999).map {
            Kinds.silence.key(topic, "si_\($0)").write(nil, at: records.nextStamp(), expiry: team.now + 60_000)
        }
        try await records.write(ended, by: .system)
        let last = try await silence(team, to: 60)
        try await team.node.silences.end(last.id, in: "ops", by: team.ann, copies: CopyCount())
        #expect(try await refusalStatus { try await silence(team, to: 61) } == 403)
        await team.jump(62)
        try await silence(team, to: 60)
    }

    @Test func farOverAQuotaASilenceIsEndedAndNotMade() async throws {
        let team = try await Team()
        let first = try await silence(team, to: 60)
        try await team.node.quotas.setQuota(1, of: "ann", by: team.node.domain.operator, copies: CopyCount())
        try await silence(team, to: 61)
        let ballast = [UInt8](repeating: 1, count: 3 << 20)
        let records = team.node.records
        let key = Kinds.cursorKey.key(team.ann.user, "ballast")
        try await records.write([key.write(ballast, at: records.nextStamp())], by: .system)
        #expect(try await refusalStatus { try await silence(team, to: 62) } == 403)
        try await team.node.silences.end(first.id, in: "ops", by: team.ann, copies: CopyCount())
    }

    @Test func aRetriedSilenceIsOneSilenceAndEndsWithOneRequest() async throws {
        let team = try await Team()
        let first = try await silence(team, to: 600)
        await team.advance(2)
        #expect(try await silence(team, to: 598) == first)
        let longer = try await silence(team, to: 900)
        try await team.node.silences.end(first.id, in: "ops", by: team.ann, copies: CopyCount())
        #expect(try await team.node.silences.all(in: "ops", for: team.ann) == [longer])
    }

    @Test func aSilenceForWarningsDoesNotCoverAGroupThatAlsoHasACriticalAlert() async throws {
        let team = try await Team()
        try await silence(team, to: 600, match: Silence.Match(tags: ["warning"]))
        var group = AlertGroup()
        group.firing = [GroupAlert(named: "slow", startedAt: nil, priority: 4)]
        try await team.publish(.firing("db", priority: 4, tags: ["warning"]), group: group)
        #expect(await team.pushes(within: 15) == [])
        group.firing.append(GroupAlert(named: "down", startedAt: nil, priority: 5))
        try await team.publish(.firing("db", tags: ["critical", "warning"]), group: group)
        await team.advance(15)
        #expect(team.pushes() == ["db down", "db down"])
    }

    @Test func aMatchThatNamesNothingIsRefused() async throws {
        let team = try await Team()
        await #expect(throws: Problem.self) { try await silence(team, to: 600, match: Silence.Match()) }
        #expect(try await team.node.silences.all(in: "ops", for: team.ann) == [])
    }

    @Test func aSilenceCoversOnlyItsKeyAndAllOfItsTags() async throws {
        let team = try await Team(paging: nil)
        try await silence(team, to: 600, match: Silence.Match(key: "db"))
        try await silence(team, to: 600, match: Silence.Match(tags: ["eu", "web"]))
        try await team.fire("db")
        try await team.fire("both", tags: ["web", "new", "eu"])
        try await team.publish(.resolved("both"))
        try await team.fire("one", tags: ["eu"])
        try await team.publish(MessageDraft(title: "tagged news", tags: ["eu", "web"]))
        try await team.publish(MessageDraft(title: "news"))
        await team.advance(3)
        #expect(team.pushes() == ["one down", "news"])
    }

    @Test func endingASilenceEarlyPagesWhatNobodyHasAnswered() async throws {
        let team = try await Team()
        let long = try await silence(team, to: 3600)
        let id = try await team.fire("db")
        try await team.answer(try await team.fire("acknowledged"), .acknowledge)
        #expect(await team.pushes(within: 15) == [])

        try await team.node.silences.end(long.id, in: "ops", by: team.ann, copies: CopyCount())
        #expect(await team.pushes(within: 5) == ["db down"])
        #expect(
            try await team.timeline(id) == [
                "raised db down", "silenced Until \(long.end).", "resumed The silence has ended.", "paged ann.",
            ])
        try await team.node.restart()
        #expect(await team.pushes(within: 10) == ["db down"])
    }

    @Test func silencesThatFollowEachOtherLeaveNoGap() async throws {
        let team = try await Team()
        try await silence(team, to: 15)
        try await silence(team, from: 15, to: 30)
        try await team.fire("db")
        #expect(await team.pushes(within: 29) == [])
        #expect(await team.pushes(within: 5) == ["db down"])
    }

    @Test func aSilenceUsesUpNeitherThePagingTimeNorTheSteps() async throws {
        let rule = PagingRule(priority: 5, repeatSeconds: 10, repeatForSeconds: 30)
        let team = try await Team("bob", paging: rule, steps: [15: ["bob"]])
        try await silence(team, to: 600)
        try await team.fire("db")
        await team.jump(598)
        #expect(await team.pushes(within: 15) == ["db down", "db down"])
        #expect(team.pushes(to: "bob") == [])
        #expect(await team.pushes(to: "bob", within: 5) == ["db down"])
    }

    @Test func aSilenceMustEndInTheComingYearAndNeedsAPublisher() async throws {
        let team = try await Team("bob")
        for (start, end) in [(-20, -10), (60, 60), (0, 367 * 86400)] {
            #expect(try await refusalStatus { try await silence(team, from: start, to: end) } == 400)
        }
        let topic = try await team.topicID.description
        let status = try await refusalStatus {
            _ = try await team.node.silences.create(
                SilenceDraft(end: team.time(in: 60)), in: topic, by: team["bob"], copies: CopyCount())
        }
        #expect(status == 403)
    }
}
