import Testing
import TocsinAccounts
import TocsinCluster
import TocsinEventLoop
import TocsinInMemory
import TocsinModel
import TocsinPaging
import TocsinRecords
import TocsinReplication
import TocsinTopics

@testable import TocsinMonitoring

/// One of three nodes loses the others, just after something was set that falls due in 20 s.
@CoreActor
struct CutOffTests {
    private let cluster: MemoryCluster
    private let ann: Caller
    private let topic: TopicID
    private let owner: Int
    private let standby: Int

    init() async throws {
        let cluster = try await MemoryCluster()
        let ann = try await cluster.user("ann")
        cluster.step = .milliseconds(250)
        self.cluster = cluster
        self.ann = ann
        topic = try await cluster.run {
            try await cluster[0].topics.findOrCreate("jobs", for: ann, toDo: .publish).topic.id
        }
        owner = try #require(cluster.owner(of: topic)).index
        standby = (owner + 1) % 3
    }

    // MARK: Checks

    @Test func aCheckThatIsPingedElsewhereIsRaisedLateAsUnconfirmedAndResolvedAtTheHeal() async throws {
        try await saveCheck()
        cluster.isolate(standby)
        try await pass(seconds: 75, doing: ping)
        #expect(try await titles(at: standby) == [])
        try await pass(seconds: 10, doing: ping)
        #expect(try await titles(at: standby) == ["Unconfirmed: backup is down"])

        cluster.heal()
        try await pass(seconds: 10, doing: ping)
        #expect(try await titles(at: owner) == ["Unconfirmed: backup is down", "backup is up"])
        #expect(try await openTitles() == [])
    }

    @Test func anUnconfirmedAlarmDoesNotReopenOneThatTheOthersRaisedAndResolved() async throws {
        try await saveCheck()
        cluster.isolate(standby)
        await cluster.advance(seconds: 30)
        try await pass(seconds: 55, doing: ping)
        #expect(try await titles(at: standby) == ["Unconfirmed: backup is down"])
        cluster.heal()
        try await pass(seconds: 10, doing: ping)
        #expect(try await openTitles() == [])
    }

    @Test func theLastNodeActsOnTimeWhenItsPeersAreKnownDead() async throws {
        try await saveCheck()
        try await arm(at: owner)
        for machine in cluster.machines where machine.index != standby { await machine.crash() }
        await cluster.advance(seconds: 23)
        #expect(try await titles(at: standby).sorted() == ["No sign of life", "backup is down"])
    }

    // MARK: Delayed messages

    @Test(arguments: [false, true])
    func aSwitchThatIsRenewedElsewhereIsSentLateAsUnconfirmedAndWithdrawn(isOwnerCutOff: Bool) async throws {
        let (alone, other) = isOwnerCutOff ? (owner, standby) : (standby, owner)
        try await arm(at: other)
        cluster.isolate(alone)
        try await pass(seconds: 75) { try await arm(at: other) }
        #expect(try await titles(at: alone) == [])
        try await pass(seconds: 10) { try await arm(at: other) }
        #expect(try await titles(at: alone) == ["Unconfirmed: No sign of life"])

        cluster.heal()
        try await pass(seconds: 10) { try await arm(at: other) }
        #expect(try await titles(at: other) == ["Unconfirmed: No sign of life", "Withdrawn: No sign of life"])
        #expect(try await openTitles() == [])
        await cluster.advance(seconds: 20)
        #expect(try await openTitles() == ["No sign of life"])
    }

    @Test(arguments: [(70, []), (85, ["Unconfirmed: No sign of life", "Withdrawn: No sign of life"])])
    func aCancelledMessageLeavesNoPage(splitSeconds: Int, expected: [String]) async throws {
        let id = try await arm(at: owner, key: nil)
        cluster.isolate(standby)
        let delays = cluster[owner].delays
        try await cluster.run { try await delays.cancel(id, in: "jobs", by: ann, copies: CopyCount()) }
        await cluster.advance(seconds: splitSeconds)
        cluster.heal()
        await cluster.advance(seconds: 20)
        #expect(try await titles(at: owner) == expected)
        #expect(try await openTitles() == [])
    }

    @Test(arguments: [false, true])
    func aSwitchThatTrulyFiredStaysOpenAfterTheHeal(wasRenewedFirst: Bool) async throws {
        try await arm(at: owner)
        cluster.isolate(standby)
        if wasRenewedFirst { try await arm(at: owner) }
        await cluster.advance(seconds: 85)
        cluster.heal()
        try await pass(seconds: 15) { try await arm(at: owner) }
        #expect(try await openTitles().count == 1)
        #expect(try await titles(at: owner).contains("Withdrawn: No sign of life") == wasRenewedFirst)
    }

    @Test func aCutOffNodeThatKeepsRestartingSendsItsDelayedMessageAfterThreeOutages() async throws {
        try await arm(at: owner)
        cluster.isolate(standby)
        await cluster.advance(seconds: 21)
        for expected in [[], [], [], ["Unconfirmed: No sign of life"]] {
            await cluster.machines[standby].crash()
            try cluster.machines[standby].start()
            await cluster.advance(seconds: 45)
            #expect(try await titles(at: standby) == expected)
        }
    }

    @Test func delayedGoodNewsWaitsForTheHeal() async throws {
        try await arm(at: owner, state: .resolved)
        cluster.isolate(standby)
        await cluster.advance(seconds: 100)
        #expect(try await titles(at: standby) == [])
        #expect(try await titles(at: owner) == ["No sign of life"])
    }

    // MARK: Rules

    @Test func aRuleAboutSilenceFiresLateAsUnconfirmedAndIsResolvedAtTheHeal() async throws {
        let alone = RuleJudge(on: cluster[standby])
        let other = RuleJudge(on: cluster[owner])
        var settings = RuleSettings(measurement: "m", field: "v", statistic: .noData)
        settings.windowSeconds = 60
        try await other.rules.save(settings, named: "quiet", in: "jobs", by: ann, copies: CopyCount())
        cluster.isolate(standby)
        await cluster.advance(seconds: 65)
        await alone.judge(in: topic)
        await cluster.advance(seconds: 59)
        await alone.judge(in: topic)
        #expect(try await titles(at: standby) == [])
        await cluster.advance(seconds: 1)
        await alone.judge(in: topic)
        #expect(try await titles(at: standby) == ["Unconfirmed: quiet"])

        try await other.intake.write(
            Array("m v=1".utf8), isGzipped: false, charset: nil, precision: .nanoseconds, from: ann, repeatKey: nil,
            copies: CopyCount())
        cluster.heal()
        await cluster.advance(seconds: 8)
        await other.judge(in: topic)
        #expect(try await titles(at: owner) == ["Unconfirmed: quiet", "Resolved: quiet"])
        #expect(try await openTitles() == [])
    }

    // MARK: Steps

    private func saveCheck() async throws {
        let checks = cluster[owner].checks
        let settings = CheckSettings(periodSeconds: 15, graceSeconds: 5)
        try await cluster.run {
            try await checks.save(settings, named: "backup", in: "jobs", by: ann, copies: CopyCount())
        }
    }

    private func ping() async throws {
        let checks = cluster[owner].checks
        try await cluster.run {
            try await checks.take(Ping(.success), named: "backup", in: "jobs", from: ann, copies: CopyCount())
        }
    }

    /// Sets a dead man's switch, and returns its message's id.
    @discardableResult
    private func arm(at index: Int, key: String? = "switch", state: IncidentState = .firing) async throws -> String {
        var draft = MessageDraft(title: "No sign of life", body: "", key: key, state: state)
        draft.delaySeconds = 20
        return try await cluster.publish(draft, to: "jobs", as: ann, at: index).id
    }

    /// Does some work every five seconds, however long the work waits for the clock.
    private func pass(seconds: Int, doing work: () async throws -> Void) async throws {
        for _ in 0..<seconds / 5 {
            let end = cluster.clock.uptime + .seconds(5)
            try await work()
            try await cluster.advance { cluster.clock.uptime >= end }
        }
    }

    private func titles(at index: Int) async throws -> [String] {
        let history = cluster[index].history
        return try await cluster.run {
            let page = try await history.page(of: "jobs", for: ann, filter: HistoryFilter(), page: nil, limit: 10)
            return page.items.reversed().compactMap(\.message?.title)
        }
    }

    private func openTitles() async throws -> [String] {
        let incidents = cluster[owner].incidents
        return try await cluster.run {
            try await incidents.page(in: "jobs", states: [.open], for: ann, page: nil, limit: 10).items.map(\.title)
        }
    }
}

/// Judges rules one round at a time. Metrics are read on a thread of their own, so the clock must stand still meanwhile.
@CoreActor
struct RuleJudge {
    let rules: Rules
    let intake: Intake
    let reader: SeriesReader
    private let records: Records
    private let runner: RuleRunner

    init(on node: DomainNode) {
        records = node.records
        let registry = SeriesRegistry(records: records)
        reader = SeriesReader(records: records, registry: registry)
        rules = Rules(records: records, users: node.users, topics: node.topics, sharing: node.sharing, reader: reader)
        intake = Intake(
            records: records, registry: registry, forwarder: nil, rates: PublishRates(records: records, perSecond: 0))
        runner = RuleRunner(
            records: records, rules: rules, reader: reader, held: node.held,
            publisher: node.publisher, stallGuard: StallGuard(records: records))
    }

    func judge(in topic: TopicID) async {
        for row in records.rows(Kinds.rule, of: topic) { _ = await runner.run(WatcherID(topic: topic, name: row.name)) }
    }
}
