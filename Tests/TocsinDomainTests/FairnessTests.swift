import Testing
import TocsinEventLoop
import TocsinInMemory
import TocsinModel
import TocsinReplication
import TocsinSQLite

@testable import TocsinAccounts
@testable import TocsinCluster
@testable import TocsinFeed
@testable import TocsinPaging
@testable import TocsinRecords
@testable import TocsinStore
@testable import TocsinTopics

@CoreActor
private final class Events {
    var names: [String] = []
}

@CoreActor
struct FairnessTests {
    /// Stores messages in one write, which is cheaper than publishing them.
    private func store(_ count: Int, in topic: TopicID, on node: LoneNode) async throws {
        let writes = (0..<count).map { _ in
            let stamp = node.records.nextStamp()
            let draft = Draft(key: RecordKey(Kinds.message.code, topic.scope, "\(stamp.rawValue)"), stamp: stamp)
            return RecordWrite(draft: draft, partition: topic.scope.shard)
        }
        try await node.records.write(writes, by: .system)
    }

    private func indexedCount(on node: LoneNode) throws -> Int64 {
        try node.disk.store.database.first("SELECT count(*) FROM search_texts") { $0.integer(0) } ?? 0
    }

    @Test func theSearchIndexKeepsUpWith300MessagesASecondAndGivesWayToAFlood() async throws {
        let node = try await LoneNode()
        let ann = try await node.user("ann", hasDevice: false)
        let topic = try await node.publish(MessageDraft(body: "first"), to: "log", as: ann).topic.id
        for second in 1...6 {
            try await store(300, in: topic, on: node)
            await node.advance(seconds: 1, step: .milliseconds(100))
            #expect(try indexedCount(on: node) >= (second - 2) * 300)
        }

        try await store(SearchQueue.floodLimit + 1, in: topic, on: node)
        let before = try indexedCount(on: node)
        await node.advance(seconds: 1, step: .milliseconds(100))
        #expect(try indexedCount(on: node) == before)
        await node.advance(seconds: 4, step: .milliseconds(100))
        #expect(try indexedCount(on: node) == 1 + 6 * 300 + SearchQueue.floodLimit + 1)
    }

    @Test func theLogIsShortExceptInAFloodOfMessages() async throws {
        let node = try await LoneNode()
        let ann = try await node.user("ann", hasDevice: false)
        let topic = try await node.publish(MessageDraft(body: "first"), to: "log", as: ann).topic.id
        let log = node.disk.store.log
        #expect(log.length == .short)
        try await store(SearchQueue.floodLimit + 1, in: topic, on: node)
        await node.advance(seconds: 1, step: .milliseconds(100))
        #expect(log.length == .long)
        await node.advance(seconds: 3, step: .milliseconds(100))
        #expect(log.length == .short)
    }

    @Test func shortWorkRunsBetweenAnyTwoStepsOfLongWork() async {
        let events = Events()
        let tasks = (0..<5).map { _ in
            CoreActor.spawn {
                for _ in 0..<2 {
                    await CoreActor.giveWay()
                    events.names.append("long")
                    CoreActor.loop.execute { CoreActor.assumeIsolated { events.names.append("short") } }
                }
            }
        }
        for task in tasks { await task.value }
        await CoreActor.settle()
        let expected: [String] = (0..<20).map { $0.isMultiple(of: 2) ? "long" : "short" }
        #expect(events.names == expected)
    }

    @Test func aLargeFileIsCheckedWhileTheNodeServes() async throws {
        let node = try await LoneNode()
        let ann = try await node.user("ann", hasDevice: false)
        let topic = try await node.publish(MessageDraft(body: "first"), to: "log", as: ann).topic.id
        try await store(600, in: topic, on: node)
        try node.disk.store.database.execute(
            "UPDATE records SET value = x'00' WHERE position = (SELECT max(position) FROM records)")
        var findings: [String] = []
        node.node.startCheckingDatabase { findings.append($0) }
        await node.advance(seconds: 1, step: .milliseconds(100))
        #expect(findings.count == 1 && findings[0].hasSuffix("fails its checksum"))
    }

    @Test func listingManyTopicsLetsOtherWorkInAndPagesByID() async throws {
        let node = try await LoneNode()
        let ann = try await node.user("ann", hasDevice: false)
        let ids = try (0..<1000).map { TopicID(owner: ann.user, name: try Name("t\($0)", of: "topic"), generation: 0) }
        try await node.records.write(
            ids.map { Kinds.topic.key($0).write("t", at: node.records.nextStamp()) }, by: .system)

        let listings: [@CoreActor () async throws -> Int] = [
            { try await node.topics.all(for: ann).count },
            { try await node.feed.page(for: ann, from: .start, limit: 1000).changes.count },
        ]
        for list in listings {
            var count: Int?
            let turnCount = await CoreActor.spawn {
                CoreActor.spawn { count = (try? await list()) ?? 0 }
                var turnCount = 0
                while count == nil {
                    turnCount += 1
                    await CoreActor.giveWay()
                }
                return turnCount
            }.value
            #expect(count == 1000)
            #expect(turnCount >= 9)
        }

        let sorted = ids.sorted()
        #expect(try await node.topics.all(for: ann, after: sorted[9], limit: 5).map(\.id) == Array(sorted[10..<15]))
    }

    @Test func oneUsersQueueHoldsUpNoOtherUser() async throws {
        let node = try await LoneNode()
        let ann = try await node.user("ann", hasDevice: false)
        let bob = try await node.user("bob", hasDevice: false)
        let turns = UserSemaphores(capacity: 1, waitingLimit: 1)
        var started: [String] = []
        for (name, user) in [("ann 1", ann), ("ann 2", ann), ("ann 3", ann), ("bob", bob)] {
            CoreActor.spawn {
                try? await turns.run(for: user.user) {
                    started.append(name)
                    await node.records.sleep(for: .seconds(1))
                }
            }
        }
        await node.advance(seconds: 3)
        #expect(started == ["ann 1", "bob", "ann 2"])
    }
}
