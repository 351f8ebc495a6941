import Testing
import TocsinAccounts
import TocsinEventLoop
import TocsinFeed
import TocsinInMemory
import TocsinModel
import TocsinPaging
import TocsinRecords
import TocsinTopics

@CoreActor
struct MembershipFeedTests {
    private let node: LoneNode
    private let ann: Caller
    private let bob: Caller

    /// Bob has a topic of his own, and is a member of Ann's "team".
    init() async throws {
        node = try await LoneNode()
        ann = try await node.user("ann", hasDevice: false)
        bob = try await node.user("bob", hasDevice: false)
        try await node.publish(MessageDraft(body: "own"), to: "own", as: bob)
        try await publish(["team"], to: "team")
        try await share("team")
    }

    @Test(arguments: [1, 3, 1000]) func joiningSendsThatTopicAloneWithItsHistoryAndMarks(limit: Int) async throws {
        let bodies = (0..<7).map { "old \($0)" }
        let messages = try await publish(bodies, to: "new")
        let cursor = try await node.domain.pull(for: bob).cursor
        try await share("new")
        _ = try await node.marks.markRead(messages[2].id, in: messages[2].topicId, by: bob, copies: CopyCount())

        let changes = try await node.domain.pull(for: bob, from: cursor, limit: limit).changes
        #expect(Set(changes.filter { $0.kind == .topic }.map(\.id)) == [messages[0].topicId])
        #expect(changes.first { $0.kind != .read }?.kind == .topic)
        #expect(changes.compactMap(\.message?.body) == bodies)
        #expect(changes.filter { $0.kind == .read }.map(\.id) == [messages[2].id])
    }

    @Test func tenJoinsAndADepartureSendOnlyThoseTopics() async throws {
        let before = try await node.domain.pull(for: bob)
        var ids: [String] = []
        for name in (0..<10).map({ "empty\($0)" }) {
            ids.append(
                try await node.topics.create(TopicChanges(name: name), for: ann, copies: CopyCount()).id.description)
            try await share(name)
            if ids.count == 5 { try await revoke("team") }
        }
        let changes = try await node.domain.pull(for: bob, from: before.cursor).changes
        #expect(changes.filter(\.deleted).count == 1 && changes.allSatisfy { $0.kind == .topic })
        #expect(changes.filter { !$0.deleted }.map(\.id).sorted() == ids.sorted())
        #expect(ClientCopy(before.changes + changes).topics.count == 11)
    }

    @Test func aTopicThatIsJoinedAgainOutranksItsLossAndComesWithItsReadRanges() async throws {
        let messages = try await publish((0..<120).map(String.init), to: "team")
        let topic = messages[0].topicId
        let heads = try await node.feed.end(for: bob).heads
        _ = try await node.marks.markRead(in: topic, by: bob, copies: CopyCount()) { heads }
        let member = try await node.domain.pull(for: bob)
        try await revoke("team")
        let gone = try await node.domain.pull(for: bob, from: member.cursor)
        #expect(gone.changes.map(\.id) == [topic] && ClientCopy(member.changes + gone.changes).topics.count == 1)

        try await share("team")
        // The first cursor is that of a second reader of the same copy, which never heard of the loss.
        for cursor in [member.cursor, gone.cursor] {
            let back = try await node.domain.pull(for: bob, from: cursor, limit: 50)
            let copy = ClientCopy(member.changes + gone.changes + back.changes)
            #expect(copy.topics.count == 2 && copy.messageIDs[topic]?.count == 121 && copy.readIDs.count == 121)
        }
    }

    @Test func aCursorSaysNothingOfATopicThatItHasNotCaughtUpWith() async throws {
        try await publish(["unseen"], to: "new")
        let cursor = try await node.domain.pull(for: bob).cursor
        #expect(try await node.cursors.positionInCurrentView(for: cursor, of: bob) != nil)
        try await share("new")
        #expect(try await node.cursors.positionInCurrentView(for: cursor, of: bob) == nil)
    }

    @discardableResult
    private func publish(_ bodies: [String], to topic: String) async throws -> [Message] {
        var messages: [Message] = []
        for body in bodies {
            let publication = try await node.publish(MessageDraft(body: body), to: topic, as: ann)
            messages.append(try JSON.decode(Message.self, from: publication.json))
        }
        return messages
    }

    private func share(_ topic: String) async throws {
        _ = try await node.members.grant(.reader, to: "bob", in: topic, by: ann, copies: CopyCount())
    }

    private func revoke(_ topic: String) async throws {
        try await node.members.revoke("bob", from: topic, by: ann, copies: CopyCount())
    }
}
