import Testing
import TocsinAccounts
import TocsinEventLoop
import TocsinInMemory
import TocsinModel
import TocsinPaging
import TocsinRecords
import TocsinReplication
import TocsinTopics

@testable import TocsinAPI

/// Ann manages the team `ops`, and has a topic `mine` of her own.
@CoreActor
struct TeamFeedTests {
    private let node: LoneNode
    private let ann: Caller
    private let bob: Caller
    private let ops: TeamAccess
    private let mine: String

    init() async throws {
        node = try await LoneNode()
        ann = try await node.user("ann", hasDevice: false)
        bob = try await node.user("bob", hasDevice: false)
        ops = try await node.team("ops", members: [ann: .manager])
        mine = try await node.publish(MessageDraft(body: "old"), to: "mine", as: ann).topic.idText
    }

    @Test func aGiverIsSentNothingTwiceAndNothingOnceTheyHaveLeft() async throws {
        let before = try await node.domain.pull(for: ann)
        let stream = try await TestStream(for: ann, at: StreamHub(node.domain), from: before.cursor)
        try await give()
        try await publish("as a member")
        let given = try await node.domain.pull(for: ann, from: before.cursor)
        #expect(given.changes.compactMap(\.message?.body) == ["as a member"])
        #expect(ClientCopy(before.changes + given.changes).topics.map(\.topic?.team) == ["ops"])

        try await node.teams.revoke("ann", from: ops, copies: CopyCount())
        try await publish("secret")
        for cursor in [before.cursor, given.cursor] {
            let changes = try await node.domain.pull(for: ann, from: cursor).changes
            #expect(changes.map(\.id) == [mine] && changes.allSatisfy(\.deleted))
        }
        #expect(try await node.domain.pull(for: ann).changes.isEmpty)
        #expect(try stream.changes.compactMap(\.message?.body) == ["as a member"])
        #expect(ClientCopy(try before.changes + stream.changes).topics.isEmpty && stream.notices == [])
    }

    @Test func joiningAndLeavingATeamOfManyTopicsNeedsNoReset() async throws {
        for number in 0..<70 {
            _ = try await node.topics.create(TopicChanges(name: "ops:t\(number)"), for: ann, copies: CopyCount())
        }
        let alone = try await node.domain.pull(for: bob)
        _ = try await node.teams.grant(.reader, to: "bob", in: ops, copies: CopyCount())
        let joined = try await node.domain.pull(for: bob, from: alone.cursor)
        #expect(ClientCopy(joined.changes).topics.count == 70)
        try await node.topics.delete("t0", by: ann, copies: CopyCount())
        let deleted = try await node.domain.pull(for: bob, from: joined.cursor)
        try await node.teams.revoke("bob", from: ops, copies: CopyCount())
        _ = try await node.topics.create(TopicChanges(name: "ops:later"), for: ann, copies: CopyCount())
        for cursor in [joined.cursor, deleted.cursor] {
            let left = try await node.domain.pull(for: bob, from: cursor)
            #expect(left.changes.count == 70 && ClientCopy(joined.changes + left.changes).topics.isEmpty)
        }
    }

    @Test(arguments: 1...3 as ClosedRange<UInt64>)
    func streamsAndCursorsEndUpAsAFreshPullThroughGiftsJoinsSharesAndDeletions(seed: UInt64) async throws {
        var random = SeededGenerator(seed: seed)
        let hub = StreamHub(node.domain)
        let people = [ann, bob]
        var pulls = [try await node.domain.pull(for: ann), try await node.domain.pull(for: bob)]
        let first = pulls.map(\.changes)
        var streams: [TestStream] = []
        for (person, pull) in zip(people, pulls) {
            streams.append(try await TestStream(for: person, at: hub, from: pull.cursor))
        }
        for step in 0..<60 {
            try await act(step: step, using: &random)
            await node.advance(seconds: 1)
            for index in people.indices where step % 2 == 1 {
                let next = try await node.domain.pull(for: people[index], from: pulls[index].cursor, limit: 3)
                pulls[index] = (pulls[index].changes + next.changes, next.cursor)
            }
        }
        for index in people.indices {
            let whole = ClientCopy(try await node.domain.pull(for: people[index]).changes)
            for changes in [pulls[index].changes, try first[index] + streams[index].changes] {
                #expect(ClientCopy(changes).topics == whole.topics)
                #expect(Set(changes.map(\.id)).isSuperset(of: whole.messageIDs.values.joined()))
            }
            #expect(streams[index].notices == [])
        }
    }

    private func act(step: Int, using random: inout SeededGenerator) async throws {
        let team = Caller(actingFor: ops.id.owner)
        let name = Bool.random(using: &random) ? "ann" : "bob"
        let topic = try await node.topics.all(for: team).randomElement(using: &random)?.idText ?? mine
        let owner = node.topics.owner(of: try #require(TopicID(topic)))
        // Some of these are refused, such as the removal of somebody who is no member.
        switch step == 6 ? -1 : Int.random(in: 0..<10, using: &random) {
        case -1: try await give()
        case 0, 1: _ = try await node.teams.grant(.reader, to: name, in: ops, copies: CopyCount())
        case 2: try? await node.teams.revoke(name, from: ops, copies: CopyCount())
        case 3: _ = try? await node.members.grant(.publisher, to: name, in: topic, by: owner, copies: CopyCount())
        case 4: try? await node.members.revoke(name, from: topic, by: owner, copies: CopyCount())
        case 5: try await node.publish(MessageDraft(body: "first"), to: "t\(step)", as: team)
        case 6 where topic != mine: try await node.topics.delete(topic, by: owner, copies: CopyCount())
        default: try await node.publish(MessageDraft(body: "\(step)"), to: topic, as: owner)
        }
    }

    private func give() async throws {
        _ = try await node.topics.give(topicWithID: mine, to: ops, by: node.domain.operator, copies: CopyCount())
    }

    private func publish(_ body: String) async throws {
        try await node.publish(MessageDraft(body: body), to: "mine", as: Caller(actingFor: ops.id.owner))
        await node.advance(seconds: 1)
    }
}
