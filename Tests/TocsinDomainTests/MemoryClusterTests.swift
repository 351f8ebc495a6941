import Testing
import TocsinAccounts
import TocsinDelivery
import TocsinEventLoop
import TocsinInMemory
import TocsinModel
import TocsinPaging
import TocsinRecords
import TocsinTopics

@CoreActor
struct MemoryClusterTests {
    @Test func aMessageIsPushedOnceWhicheverNodeTakesIt() async throws {
        let cluster = try await MemoryCluster(nodeCount: 4)
        let ann = try await cluster.user("ann")
        for index in 0..<4 { try await cluster.publish(MessageDraft(body: "\(index)"), to: "ops", as: ann, at: index) }
        await cluster.advance(seconds: 3)
        #expect(cluster.alerts(to: "ann").map(\.message.body).sorted() == ["0", "1", "2", "3"])
    }

    @Test func aMessageTakenBehindASplitOutlivesItsNodesDisk() async throws {
        let cluster = try await MemoryCluster()
        let ann = try await cluster.user("ann")
        try await cluster.publish(MessageDraft(body: "before"), to: "ops", as: ann, at: 1)
        cluster.isolate(0)
        try await cluster.publish(MessageDraft(body: "behind"), to: "ops", as: ann, at: 0)
        await cluster.advance(seconds: 8)
        #expect(try await bodies(at: 1, of: cluster, for: ann) == ["before"])

        cluster.heal()
        await cluster.advance(seconds: 3)
        try await cluster.machines[0].replaceDisk()
        try cluster.machines[0].start()
        try await cluster.advance { cluster.isWhole }
        #expect(try await bodies(at: 0, of: cluster, for: ann) == ["before", "behind"])
    }

    @Test(arguments: [nil, "from"])
    func historyHasEveryAcknowledgedMessageAtAReplicaWhoseDiskLags(text: String?) async throws {
        let cluster = try await MemoryCluster()
        let ann = try await cluster.user("ann", hasDevice: false)
        try await cluster.publish(MessageDraft(body: "from before"), to: "ops", as: ann, at: 0)
        await cluster.advance(seconds: 1)
        cluster.machines[2].disk.holdsCommits = true
        for index in 0..<2 {
            try await cluster.publish(MessageDraft(body: "from \(index)"), to: "ops", as: ann, at: index)
        }

        var filter = HistoryFilter()
        filter.text = text
        var bodies: [String] = []
        var next: String?
        repeat {
            let page = try await cluster.run { [filter, next] in
                try await cluster[2].history.page(of: "ops", for: ann, filter: filter, page: next, limit: 2)
            }
            bodies += page.items.compactMap(\.message?.body)
            next = page.next
        } while next != nil
        #expect(bodies == ["from 1", "from 0", "from before"])
    }

    @Test func aPushThatACrashDoesNotRepeatIsInItsTrail() async throws {
        let node = try await LoneNode()
        let ann = try await node.user("ann")
        try await node.publish(MessageDraft(body: "first"), to: "ops", as: ann)
        await node.advance(seconds: 2)
        // Without its timer, only a save of progress writes a trail.
        await node.trails.stop()
        try await node.publish(MessageDraft(body: "second"), to: "ops", as: ann)
        await node.advance(seconds: 2)
        try await node.restart()
        await node.advance(seconds: 2)

        #expect(node.alerts(to: "ann").map(\.message.body) == ["first", "second"])
        let id = try #require(try await node.messages(in: "ops", for: ann).last?.id)
        #expect(try await node.trails.trails(of: id, in: "ops", for: ann).map(\.status) == [.delivered])
    }

    private func bodies(at index: Int, of cluster: MemoryCluster, for caller: Caller) async throws -> [String] {
        try await cluster.run {
            let page = try await cluster[index].history.page(
                of: "ops", for: caller, filter: HistoryFilter(), page: nil, limit: 10)
            return page.items.reversed().compactMap(\.message?.body)
        }
    }
}
