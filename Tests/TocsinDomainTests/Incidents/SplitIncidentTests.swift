import Testing
import TocsinAccounts
import TocsinDelivery
import TocsinEventLoop
import TocsinInMemory
import TocsinModel
import TocsinPaging
import TocsinRecords
import TocsinReplication
import TocsinTopics

/// Incidents while the nodes of a cluster are apart, down, or disagree about the time.
@CoreActor
struct SplitIncidentTests {
    /// Three nodes, on which ann's topic `ops` repeats every five seconds.
    @CoreActor
    private struct Trio {
        let cluster: MemoryCluster
        let ann: Caller
        let topic: TopicID

        init() async throws {
            let cluster = try await MemoryCluster()
            let ann = try await cluster.user("ann")
            self.cluster = cluster
            self.ann = ann
            topic = try await cluster.run {
                var settings = TopicChanges(name: "ops")
                settings.paging = PagingRule(priority: 5, repeatSeconds: 5)
                return try await cluster[0].topics.create(settings, for: ann, copies: CopyCount()).id
            }
            cluster.step = .milliseconds(250)
        }

        @discardableResult
        func publish(_ draft: MessageDraft, at index: Int, repeatKey: RepeatKey? = nil) async throws -> Message {
            let publication = try await cluster.publish(draft, to: "ops", as: ann, at: index, repeatKey: repeatKey)
            await cluster.turn()
            return try JSON.decode(Message.self, from: publication.json)
        }

        func acknowledge(_ message: Message, at index: Int) async throws {
            let id = try #require(message.incidentId)
            try await cluster.run {
                try await cluster[index].incidents.answer(id, with: .acknowledge, by: ann, copies: CopyCount())
            }
        }

        func heal() async {
            cluster.heal()
            await cluster.advance(seconds: 4)
        }

        /// Expects each node to list incidents in these states, newest first.
        func expectStates(_ states: [Incident.State], sourceLocation: SourceLocation = #_sourceLocation) async throws {
            for index in 0..<3 {
                let page = try await cluster.run {
                    try await cluster[index].incidents.page(
                        in: nil, states: Set(Incident.State.allCases), for: ann, page: nil, limit: 10)
                }
                #expect(page.items.map(\.state) == states, "At node \(index)", sourceLocation: sourceLocation)
            }
        }

        func pushCount(within seconds: Int) async -> Int {
            let count = cluster.alerts(to: "ann").count
            await cluster.advance(seconds: seconds)
            return cluster.alerts(to: "ann").count - count
        }
    }

    @Test func aSecondFiringAtANodeThatMissedTheResolutionIsNoRetry() async throws {
        let trio = try await Trio()
        let first = try await trio.publish(.firing("db"), at: 0, repeatKey: .recent("firing"))
        trio.cluster.isolate(0)
        try await trio.publish(.resolved("db"), at: 1, repeatKey: .recent("resolved"))
        #expect(try await trio.publish(.firing("db"), at: 0, repeatKey: .recent("firing")).id != first.id)
        await trio.heal()
        #expect(await trio.pushCount(within: 10) == 2)
        try await trio.expectStates([.open])
    }

    /// Priority 5 repeats in this topic, and 4 does not.
    @Test(arguments: [4, 5]) func aSecondFiringThatACutOffNodeHeldBackIsPushedAtTheHeal(priority: Int) async throws {
        let trio = try await Trio()
        try await trio.acknowledge(try await trio.publish(.firing("db", priority: priority), at: 0), at: 0)
        trio.cluster.isolate(0)
        try await trio.publish(.resolved("db"), at: 1)
        await trio.cluster.advance(seconds: 1)
        try await trio.publish(MessageDraft(title: "again", priority: priority, key: "db", state: .firing), at: 0)
        #expect(!trio.cluster.alerts(to: "ann").contains { $0.message.title == "again" })
        await trio.heal()
        let pushes = trio.cluster.alerts(to: "ann").filter { $0.message.title == "again" }
        #expect(pushes.first?.message.priority == priority)
    }

    @Test func aNewOwnerSumsUpWhatTheLastOneHadFolded() async throws {
        let trio = try await Trio()
        let owner = try #require(trio.cluster.owner(of: trio.topic))
        for number in 0..<10 { try await trio.publish(.firing("host \(number)", priority: 4), at: owner.index) }
        await trio.cluster.advance(seconds: 2)
        #expect(trio.cluster.alerts(to: "ann").compactMap(\.stormCount) == [6])
        await owner.crash()
        await trio.cluster.advance(seconds: 65)
        #expect(trio.cluster.alerts(to: "ann").compactMap(\.stormCount) == [6, 10])
        #expect(trio.cluster.alerts(to: "ann").count == 7)
    }

    @Test func aRetriedResolutionBehindASplitLeavesTheNextIncident() async throws {
        let trio = try await Trio()
        try await trio.publish(.firing("db"), at: 0)
        trio.cluster.isolate(0)
        try await trio.publish(.resolved("db"), at: 1, repeatKey: .lasting("1"))
        try await trio.publish(.firing("db"), at: 1)
        try await trio.publish(.resolved("db"), at: 0, repeatKey: .lasting("1"))
        await trio.heal()
        #expect(await trio.pushCount(within: 10) == 2)
        try await trio.expectStates([.open, .resolved])
    }

    @Test func aRetriedFiringBehindASplitStaysAcknowledged() async throws {
        let trio = try await Trio()
        trio.cluster.isolate(0)
        try await trio.acknowledge(try await trio.publish(.firing("db"), at: 1, repeatKey: .lasting("1")), at: 1)
        try await trio.publish(.firing("db"), at: 0, repeatKey: .lasting("1"))
        await trio.heal()
        #expect(await trio.pushCount(within: 10) == 0)
        try await trio.expectStates([.acknowledged])
    }

    @Test func aCutOffNodeNeverAnswersAnAcknowledgementWithNotFound() async throws {
        let trio = try await Trio()
        trio.cluster.isolate(0)
        let message = try await trio.publish(.firing("db"), at: 1)
        #expect(try await refusalStatus { try await trio.acknowledge(message, at: 0) } == 503)
        let status = try await refusalStatus {
            _ = try await trio.cluster.run {
                try await trio.cluster[0].acknowledgements.acknowledge(
                    message.id, in: "ops", by: trio.ann, copies: CopyCount())
            }
        }
        #expect(status == 503)
        await trio.heal()
        try await trio.acknowledge(message, at: 0)
        try await trio.expectStates([.acknowledged])
    }

    @Test func aKeyPagesAfterAResolutionAtANodeWhoseClockIsAnHourFast() async throws {
        let trio = try await Trio()
        try await trio.publish(.firing("db"), at: 1)
        trio.cluster.machines[0].clockError = .seconds(3600)
        try await trio.publish(.resolved("db"), at: 0)
        trio.cluster.machines[0].clockError = .zero
        try await trio.publish(.firing("db"), at: 1)
        await trio.cluster.advance(seconds: 2)
        #expect(await trio.pushCount(within: 10) == 2)
        try await trio.expectStates([.open, .resolved])
    }

    @Test func aPageAndADelayedMessageOutliveTheirOwner() async throws {
        let trio = try await Trio()
        let owner = try #require(trio.cluster.owner(of: trio.topic))
        let message = try await trio.publish(.firing("db"), at: owner.index)
        var later = MessageDraft(title: "later")
        later.delaySeconds = 3
        let delayed = try await trio.publish(later, at: owner.index)
        await owner.crash()
        await trio.cluster.advance(seconds: 12)
        let alerts = trio.cluster.alerts(to: "ann")
        #expect(alerts.count(where: \.isRepeat) == 2 && alerts.count { $0.message.id == delayed.id } == 1)

        try await trio.acknowledge(message, at: (owner.index + 1) % 3)
        try owner.start()
        #expect(await trio.pushCount(within: 10) == 0)
        try await trio.expectStates([.acknowledged])
    }

    @Test(arguments: 0..<3) func aResolutionThatAPeerStoresForABrokenDiskEndsThePage(broken: Int) async throws {
        let trio = try await Trio()
        try await trio.publish(MessageDraft(body: "down", priority: 5, key: "db", state: .firing), at: 0)
        trio.cluster.machines[broken].disk.failure = "The disk is broken."
        try await trio.publish(MessageDraft(body: "up", priority: 5, key: "db", state: .resolved), at: broken)
        await trio.cluster.advance(seconds: 12)
        #expect(trio.cluster.alerts(to: "ann").count(where: \.isRepeat) == 0)
    }

    @Test func aLateAnswerDoesNotEndTheFiringThatTookItsIncidentsNumber() async throws {
        let trio = try await Trio()
        let first = try await trio.publish(MessageDraft(body: "down", priority: 5, key: "db", state: .firing), at: 0)
        trio.cluster.isolate(2)
        try await trio.publish(MessageDraft(body: "up", priority: 5, key: "db", state: .resolved), at: 0)
        await trio.cluster.advance(seconds: 2)
        try await trio.publish(MessageDraft(body: "down again", priority: 5, key: "db", state: .firing), at: 2)
        await trio.heal()
        let id = try #require(first.incidentId)
        let incident = try await trio.cluster.run {
            try await trio.cluster[0].incidents.answer(
                id, with: .resolve, seenMessageID: first.id, by: trio.ann, copies: CopyCount())
        }
        #expect(incident.state == .open)
    }
}
