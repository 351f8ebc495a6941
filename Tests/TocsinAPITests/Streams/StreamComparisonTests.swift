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

@CoreActor
struct StreamComparisonTests {
    /// Three nodes keep two copies, so most streams have a source of which their node is no replica.
    @Test(arguments: 1...4 as ClosedRange<UInt64>)
    func streamsEndUpAsPullsDoThroughJoinsLeavesStallsAndReconnections(seed: UInt64) async throws {
        let team = try await Team(seed: seed)
        for _ in 0..<120 { try await team.act() }
        for client in team.clients { client.stream.setStalled(false) }
        await team.cluster.advance(seconds: 2)

        for client in team.clients {
            let domain = team.cluster[0]
            let whole = ClientCopy(try await team.cluster.run { try await domain.pull(for: client.caller).changes })
            let copy = ClientCopy(try client.earlier + client.stream.changes)
            #expect(copy.topics == whole.topics)
            #expect(copy.messageIDs == whole.messageIDs)
            #expect(copy.readIDs == whole.readIDs)
            #expect(client.stream.notices == [] && !client.stream.isClosed)
        }
        await team.cluster.shutDown()
    }

    @Test func aNewStreamIsLiveThoughItsTailHasPassedWritesThatOnlyADeadReplicaHas() async throws {
        let cluster = try await MemoryCluster(nodeCount: 3, replicaCount: 2)
        let ann = try await cluster.user("ann", hasDevice: false)
        let outsider = try #require(cluster.machines.first { $0.domain?.records.holds(ann.user) == false }).index
        let replicas = cluster.machines.filter { $0.index != outsider }
        let hub = StreamHub(cluster[outsider])
        try await cluster.publish(MessageDraft(body: "first"), to: "alerts", as: ann, at: outsider)
        let early = try await cluster.run { try await TestStream(for: ann, at: hub) }

        await replicas[0].crash()
        try await cluster.publish(MessageDraft(body: "lone"), to: "alerts", as: ann, at: replicas[1].index)
        await cluster.advance(seconds: 1)
        await replicas[1].crash()
        try replicas[0].start()
        await cluster.advance(seconds: 15)

        let late = try await cluster.run { try await TestStream(for: ann, at: hub) }
        await cluster.advance(seconds: 1)
        try await cluster.publish(MessageDraft(body: "last"), to: "alerts", as: ann, at: outsider)
        await cluster.advance(seconds: 1)
        #expect(try early.bodies.first == "lone" && early.bodies.filter { $0 != "lone" } == ["last"])
        #expect(try late.bodies.last == "last")
        await cluster.shutDown()
    }
}

/// Three users who each own two topics, share them at random, and have two clients each.
@CoreActor
private final class Team {
    @CoreActor
    final class Client {
        let caller: Caller
        /// What it was sent before its present stream.
        var earlier: [Change]
        var cursor: String
        var stream: TestStream

        init(caller: Caller, earlier: [Change], cursor: String, stream: TestStream) {
            self.caller = caller
            self.earlier = earlier
            self.cursor = cursor
            self.stream = stream
        }
    }

    let cluster: MemoryCluster
    private(set) var clients: [Client] = []
    private let hubs: [StreamHub]
    private var users: [Caller] = []
    private var topics: [(id: String, owner: Caller)] = []
    private var messages: [Message] = []
    private var random: SeededGenerator

    init(seed: UInt64) async throws {
        let cluster = try await MemoryCluster(nodeCount: 3, replicaCount: 2, seed: seed)
        self.cluster = cluster
        hubs = (0..<3).map { StreamHub(cluster[$0]) }
        random = SeededGenerator(seed: seed)
        for name in ["ann", "bob", "cal"] {
            let user = try await cluster.user(name, hasDevice: false)
            users.append(user)
            for topic in ["one", "two"] {
                let publication = try await cluster.publish(MessageDraft(body: "first"), to: topic, as: user, at: 0)
                topics.append((try JSON.decode(Message.self, from: publication.json).topicId, user))
            }
        }
        for user in users + users {
            let domain = cluster[0]
            let start = try await cluster.run { try await domain.pull(for: user) }
            let stream = try await connect(user, from: start.cursor)
            clients.append(Client(caller: user, earlier: start.changes, cursor: start.cursor, stream: stream))
        }
    }

    func act() async throws {
        let topic = pick(topics)
        let user = pick(users)
        let client = pick(clients)
        let domain = cluster[0]
        switch Int.random(in: 0..<100, using: &random) {
        case 0..<35:
            try await publish(to: topic.id, as: topic.owner)
        case 35..<52 where user != topic.owner:
            let role = pick([Role.reader, .manager])
            try await cluster.run {
                try await domain.members.grant(
                    role, to: user.user.description, in: topic.id, by: topic.owner, copies: CopyCount())
            }
        case 52..<60 where user != topic.owner:
            try await cluster.run {
                try await domain.members.revoke(
                    user.user.description, from: topic.id, by: topic.owner, copies: CopyCount())
            }
        case 60..<70 where !messages.isEmpty:
            let message = pick(messages)
            // It is refused unless the user is a member just now.
            try await cluster.run {
                try? await domain.marks.markRead(message.id, in: message.topicId, by: user, copies: CopyCount())
            }
        case 70..<75:
            var changes = TopicChanges()
            changes.retentionSeconds = Int.random(in: 10_000..<20_000, using: &random)
            try await cluster.run { [changes] in
                try await domain.topics.update(topic.id, with: changes, by: topic.owner, copies: CopyCount())
            }
        case 75..<90:
            client.stream.setStalled(Bool.random(using: &random))
        default:
            client.earlier += try client.stream.changes
            client.cursor = client.stream.cursor ?? client.cursor
            client.stream.abort()
            client.stream = try await connect(client.caller, from: client.cursor)
        }
    }

    /// The messages go side by side, and some are long enough to fill a stalled stream.
    private func publish(to topic: String, as owner: Caller) async throws {
        let publisher = cluster[0].publisher
        let sends = (0..<Int.random(in: 1...3, using: &random)).map { _ in
            let draft = MessageDraft(body: String(repeating: "x", count: pick([10, 10, 10, 10, 10, 60_000])))
            return CoreActor.spawn {
                try? await publisher.publish(
                    draft, to: topic, createsTopic: false, from: owner, repeatKey: nil, copies: CopyCount())
            }
        }
        for send in sends {
            let publication = try #require(try await cluster.run { await send.value })
            messages.append(try JSON.decode(Message.self, from: publication.json))
        }
    }

    private func connect(_ caller: Caller, from cursor: String) async throws -> TestStream {
        let hub = pick(hubs)
        return try await cluster.run { try await TestStream(for: caller, at: hub, from: cursor) }
    }

    private func pick<Item>(_ items: [Item]) -> Item { items[Int.random(in: items.indices, using: &random)] }
}
