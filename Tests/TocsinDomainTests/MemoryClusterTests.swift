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

    private func bodies(at index: Int, of cluster: MemoryCluster, for caller: Caller) async throws -> [String] {
        try await cluster.run {
            let page = try await cluster[index].history.page(
                of: "ops", for: caller, filter: HistoryFilter(), page: nil, limit: 10)
            return page.items.reversed().compactMap(\.message?.body)
        }
    }
}
