import Testing
import TocsinEventLoop
import TocsinInMemory
import TocsinModel
import TocsinReplication

@testable import TocsinAccounts
@testable import TocsinFeed
@testable import TocsinPaging
@testable import TocsinRecords
@testable import TocsinTopics

@CoreActor
struct ReadRangeTests {
    /// Follows the feed through cursors, as a client does.
    private struct Reader {
        let node: LoneNode
        let caller: Caller
        var position = FeedPosition.start
        var changes: [FeedChange] = []

        var readIDs: [String] { changes.filter { $0.kind == .read }.map(\.id) }

        /// Returns whether there is more.
        @CoreActor mutating func readPage(limit: Int = 40) async throws -> Bool {
            let page = try await node.feed.page(for: caller, from: position, limit: limit)
            #expect(page.changes.count <= limit)
            changes += page.changes
            let cursor = await node.cursors.cursor(for: page.position, of: caller)
            position = try #require(try await node.cursors.position(for: cursor, of: caller))
            return page.hasMore
        }

        @CoreActor mutating func catchUp() async throws {
            while try await readPage() {}
        }
    }

    private func publish(_ count: Int, as caller: Caller, on node: LoneNode) async throws -> [String] {
        var ids: [String] = []
        for number in 0..<count {
            ids.append(try await node.publish(MessageDraft(body: "\(number)"), to: "log", as: caller).id)
        }
        return ids
    }

    @Test(arguments: [false, true])
    func markingATopicReadWritesTwoRecordsAndGivesEveryClientEachMark(isMember: Bool) async throws {
        let node = try await LoneNode()
        let ann = try await node.user("ann", hasDevice: false)
        let bob = try await node.user("bob", hasDevice: false)
        let ids = try await publish(150, as: ann, on: node)
        _ = try await node.members.grant(.reader, to: "bob", in: "log", by: ann, copies: CopyCount())
        let topic = try await node.topics.find("log", for: ann, toDo: .read).id.description
        let caller = isMember ? bob : ann
        _ = try await node.marks.markRead(ids[7], in: topic, by: caller, copies: CopyCount())
        var live = Reader(node: node, caller: caller)
        try await live.catchUp()
        let later = try await publish(3, as: ann, on: node)

        let shard = caller.user.scope.shard
        let before = try await node.records.heads(of: shard)
        for expected in [149, 0] {
            let heads = live.position.heads
            let count = try await node.marks.markRead(in: topic, by: caller, copies: CopyCount()) { heads }
            #expect(count == expected)
            if expected > 0 { #expect(before.distance(to: try await node.records.heads(of: shard)) == 2) }
        }
        #expect(try await node.marks.markRead(all: ids, in: topic, by: caller, copies: CopyCount()).marked == 0)

        var fresh = Reader(node: node, caller: caller)
        try await live.catchUp()
        try await fresh.catchUp()
        #expect(live.readIDs.sorted() == ids.sorted())
        #expect(fresh.readIDs.sorted() == ids.sorted())
        #expect(live.position.owedMarks == nil)

        let counts = UnreadCounts(records: node.records, sharing: node.sharing)
        #expect(await counts.count(for: caller.user) == 3)
        _ = try await node.marks.markRead(later[0], in: topic, by: caller, copies: CopyCount())
        #expect(await counts.count(for: caller.user) == 2)
        #expect(await counts.count(for: (isMember ? ann : bob).user) == 153)
    }

    @Test func aNewMessageDoesNotWaitForTheMarksThatAreOwed() async throws {
        let node = try await LoneNode()
        let ann = try await node.user("ann", hasDevice: false)
        var reader = Reader(node: node, caller: ann)
        var ids: [String] = []
        for _ in 0..<2 {
            ids += try await publish(101, as: ann, on: node)
            let heads = try await node.feed.end(for: ann).heads
            _ = try await node.marks.markRead(in: "log", by: ann, copies: CopyCount()) { heads }
        }
        _ = try await reader.readPage(limit: 1000)
        let alert = try await publish(1, as: ann, on: node)
        _ = try await reader.readPage()
        #expect(reader.changes.last?.id == alert.first)
        #expect(reader.readIDs.count == 20)
        try await reader.catchUp()
        #expect(reader.readIDs == ids)
    }
}
