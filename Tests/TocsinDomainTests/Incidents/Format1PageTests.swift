import Testing
import TocsinAccounts
import TocsinEventLoop
import TocsinInMemory
import TocsinModel
import TocsinPaging
import TocsinRecords
import TocsinReplication

/// What becomes of the pages that 1.0.0 stored. Each test writes that release's records, and starts the node anew.
@CoreActor
struct Format1PageTests {
    /// The records of one key, as 1.0.0 wrote them.
    @CoreActor
    private struct OldKey {
        let team: Team
        let key: String
        var writes: [RecordWrite] = []

        /// Returns the message's id.
        @discardableResult
        mutating func fire(_ title: String, ago: Int, repeatsFor span: Int64? = nil, steps: [Int64] = []) async throws
            -> String
        {
            let topic = try await team.topicID
            let stamp = Stamp(time: team.time(in: -ago).milliseconds)
            let id = "\(key)\(ago)"
            let message = Message(
                id: id, topicId: topic.description, title: title, createdAt: team.time(in: -ago), priority: 5, key: key,
                state: .firing, repeatSeconds: span == nil ? nil : 10)
            writes.append(Kinds.message.key(topic, id).write(MessageValue(message, order: nil), at: stamp))
            if let span {
                let page = PageValue(incident: key, intervalSeconds: 10)
                writes.append(Kinds.format1Page.key(topic, id).write(page, at: stamp, expiry: stamp.time + span * 1000))
            }
            if !steps.isEmpty {
                let alarm = AlarmValue(incident: key, delays: steps)
                writes.append(
                    Kinds.format1Alarm.key(topic, id).write(alarm, at: stamp, expiry: stamp.time + 86_400_000))
            }
            return id
        }

        /// Without a message to acknowledge, it is a resolution.
        mutating func end(ago: Int, acknowledging messageID: String? = nil) async throws {
            let topic = try await team.topicID
            let stamp = Stamp(time: team.time(in: -ago).milliseconds)
            let name = IncidentEndName(incident: key, stamp: stamp)
            writes.append(Kinds.format1End.key(topic, name).write((), at: stamp, expiry: stamp.time + 86_400_000))
            guard let messageID else { return }
            let mark = Acknowledgement(
                topicId: topic.description, messageId: messageID, userId: team.ann.user.description, userName: "ann",
                at: team.time(in: -ago))
            writes.append(Kinds.acknowledgement.key(topic, messageID).write(mark, at: stamp))
        }

        /// The messages are older than the devices, so only their pages are pushed.
        func upgrade() async throws {
            try await team.node.records.write(writes, by: .system)
            try await team.node.restart()
            await team.advance(3)
        }
    }

    @Test func anOpenPageGoesOnForTheRestOfItsTime() async throws {
        let team = try await Team()
        var old = OldKey(team: team, key: "db")
        try await old.fire("db down", ago: 100, repeatsFor: 125)
        try await old.upgrade()
        #expect(try await team.incidents().map(\.state) == [.open])
        await team.advance(40)
        #expect(team.pushes() == ["db down", "db down", "db down", "Nobody answered: db down"])
    }

    @Test func anOldMessageCanBeAcknowledgedAndItsKeyResolved() async throws {
        let team = try await Team()
        var old = OldKey(team: team, key: "db")
        let id = try await old.fire("db down", ago: 100, repeatsFor: 3600)
        try await old.upgrade()
        _ = try await team.node.acknowledgements.acknowledge(id, in: "ops", by: team.ann, copies: CopyCount())
        #expect(await team.pushes(within: 15) == [])

        try await team.publish(.resolved("db"))
        try await team.node.restart()
        await team.advance(3)
        #expect(try await team.incidents().map(\.state) == [.resolved])
    }

    @Test func anEscalationKeepsTheClockOfItsFirstMessage() async throws {
        let team = try await Team("bob", paging: nil, steps: [120: ["bob"]])
        var old = OldKey(team: team, key: "db")
        try await old.fire("db down", ago: 100, steps: [120])
        try await old.fire("db still down", ago: 50, steps: [120])
        try await old.upgrade()
        await team.advance(14)
        #expect(team.pushes(to: "bob") == [])
        #expect(await team.pushes(to: "bob", within: 5) == ["db still down"])
    }

    @Test func anAcknowledgedPageStaysQuietThroughAReminder() async throws {
        let team = try await Team()
        var old = OldKey(team: team, key: "group")
        let id = try await old.fire("a down", ago: 100, repeatsFor: 3600)
        try await old.end(ago: 90, acknowledging: id)
        try await old.upgrade()
        try await team.notify(firing: ["a"], startedAt: -200_000)
        await team.advance(15)
        #expect(team.pushes() == [])
        #expect(try await team.incidents().map(\.acknowledgedBy?.name) == ["ann"])
    }

    @Test func anOldAcknowledgementThatWasTakenBackDoesNotReturnAtARestart() async throws {
        let team = try await Team()
        var old = OldKey(team: team, key: "db")
        let id = try await old.fire("db down", ago: 100, repeatsFor: 3600)
        try await old.end(ago: 90, acknowledging: id)
        try await old.upgrade()
        try await team.answer(try await team.incidents().first?.id, .takeBack(acknowledgedAt: nil))
        await team.advance(105)
        try await team.node.restart()
        #expect(await team.pushes(within: 20).count == 2)
    }

    @Test func aPageThatAnUpgradedNodeAcknowledgedBeforeItWasAnIncidentStaysQuiet() async throws {
        let team = try await Team()
        var old = OldKey(team: team, key: "db")
        let id = try await old.fire("db down", ago: 100, repeatsFor: 3600)
        try await team.node.records.write([old.writes.removeFirst()], by: .system)
        _ = try await team.node.acknowledgements.acknowledge(id, in: "ops", by: team.ann, copies: CopyCount())
        try await old.upgrade()
        await team.advance(15)
        #expect(team.pushes() == [])
        #expect(try await team.incidents().map(\.acknowledgedBy?.name) == ["ann"])
    }

    @Test(arguments: [Incident.State.acknowledged, .resolved])
    func anOldNodeCanEndThePagesOfANewMessage(state: Incident.State) async throws {
        let team = try await Team()
        let message = try await team.publish(.firing("db"))
        await team.advance(3)
        var old = OldKey(
            team: team, key: "k" + Base62.digits(from: derivedHash("incident", Array("db".utf8)), count: 15))
        try await old.end(ago: 1, acknowledging: state == .acknowledged ? message.id : nil)
        try await old.upgrade()
        #expect(await team.pushes(within: 30) == [])
        #expect(try await team.incidents().map(\.state) == [state])
    }

    @Test func anOldNodesEndSparesALaterFiring() async throws {
        let team = try await Team()
        try await team.fire("db")
        var old = OldKey(
            team: team, key: "k" + Base62.digits(from: derivedHash("incident", Array("db".utf8)), count: 15))
        try await old.end(ago: 5)
        try await old.upgrade()
        #expect(try await team.incidents().map(\.state) == [.open])
    }

    @Test func aResolvedPageStaysOver() async throws {
        let team = try await Team()
        var old = OldKey(team: team, key: "db")
        try await old.fire("db down", ago: 100, repeatsFor: 3600)
        try await old.end(ago: 90)
        try await old.upgrade()
        await team.advance(15)
        #expect(team.pushes() == [])
        #expect(try await team.incidents([.open]) == [])
    }

    @Test(arguments: [[], [Int64(600)]])
    func aPageWhoseSuccessorHasRunOutDoesNotReturn(steps: [Int64]) async throws {
        let team = try await Team()
        var old = OldKey(team: team, key: "db")
        try await old.fire("first", ago: 100, repeatsFor: 3600, steps: steps)
        try await old.fire("second", ago: 90, repeatsFor: 30, steps: steps)
        try await old.upgrade()
        await team.advance(15)
        #expect(team.pushes() == [])
    }
}
