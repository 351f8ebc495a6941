import Testing
import TocsinAccounts
import TocsinEventLoop
import TocsinInMemory
import TocsinModel
import TocsinMonitoring
import TocsinPaging
import TocsinRecords
import TocsinReplication
import TocsinTopics

/// Giving a person's topic to a team, and what happens when people leave.
@CoreActor
struct GiftTests {
    @Test func allThatAGivenTopicHadGoesOnAfterItsGiverIsDeleted() async throws {
        let company = try await Company()
        let node = company.node
        let account = try AccountAccess(company.ann)
        let topic = try await company.send("history", to: "db", as: company.ann)
        let diary = try await company.send("private", to: "diary", as: company.ann)
        _ = try await node.members.setSubscribed(true, to: "db", alias: "short", for: company.ann, copies: CopyCount())
        let limited = try await company.token(.publish, topics: ["db"], of: account)
        let wider = try await company.token(.publish, topics: ["db", "diary"], of: account)
        let metrics = try await company.token(.metrics, of: account)
        try await company.write("steps v=1", as: company.caller(metrics))
        try await company.watch(in: "db", as: company.ann)
        try await node.checks.save(
            CheckSettings(periodSeconds: 9000), named: "backup", in: "db", by: company.ann, copies: CopyCount())
        let url = try await node.checks.check(named: "backup", in: "db", for: company.ann, baseURL: "").pingUrl
        try await node.publish(.firing("disk"), to: "db", as: company.caller(limited))

        #expect(try await company.give("db").id == topic)
        #expect(node.tokens.all(of: account).count == 1)
        try await company.delete("ann")
        try await node.restart()
        let after = Company(continuing: company)

        #expect(try await after.titles(in: "db", for: after.cy) == ["history", "disk down"])
        await node.advance(seconds: 305, step: .seconds(1))
        #expect(after.pushes(to: "cy") == ["disk down"])
        for name in ["db", "short"] { #expect(try await after.send("x", to: name, as: after.caller(limited)) == topic) }
        try await node.incidents.withdraw("disk", in: "db", by: after.caller(limited), copies: CopyCount())
        let ticket = try #require(url?.split(separator: "/").last)
        try await node.checks.take(Ping(try Ping.Signal("0")), ticket: String(ticket), copies: CopyCount())
        try await after.write("load v=9", as: after.caller(metrics))
        #expect(try await after.status(in: topic, for: after.cy) == .firing)
        let access = try await after.judge.rules.metrics("load", ofRule: "high", in: "db", for: after.cy)
        #expect(try await after.seriesCount(access) == 1)

        #expect(try await after.seriesCount(access, measurement: "steps") == 0)
        #expect(node.held[diary] == nil && node.users[company.ann.user] == nil)
        #expect(try await refusalStatus { _ = try after.caller(wider) } == 401)
        try await node.quotas.setQuota(5 << 20, of: after.ops.id, by: node.domain.operator, copies: CopyCount())
        #expect(node.limits.quota(of: topic.owner).bytes == 5 << 20)
        let namesake = try await node.user("ann", hasDevice: false)
        #expect(namesake.user != company.ann.user)
        #expect(try await node.topics.all(for: namesake).isEmpty)

        _ = try await node.teams.grant(.manager, to: "bob", in: after.ops, copies: CopyCount())
        try await node.topics.delete("db", by: after.bob, copies: CopyCount())
        #expect(node.held[topic] == nil && node.sharing.role(of: after.cy.user, in: topic) == nil)
    }

    @Test func theGiverKeepsNoSpecialRight() async throws {
        let company = try await Company()
        let node = company.node
        let counts = UnreadCounts(records: node.records, sharing: node.sharing)
        let topic = try await company.send("before", to: "db", as: company.ann)
        try await company.give("db")
        #expect(try await company.send("member", to: "db", as: company.ann) == topic)
        #expect(await counts.count(for: company.ann.user) == 2)

        _ = try await node.teams.grant(.reader, to: "ann", in: company.ops, copies: CopyCount())
        #expect(
            try await refusalStatus { try await node.topics.delete("db", by: company.ann, copies: CopyCount()) } == 403)
        try await company.remove("ann")
        try await company.send("gone", to: "db", as: company.bob)
        #expect(company.pushes(to: "ann") == ["before", "member"] && company.pushes(to: "cy") == ["member", "gone"])
        #expect(await counts.count(for: company.ann.user) == 0)
        for name in ["db", topic.description] {
            #expect(try await refusalStatus { try await company.send("x", to: name, as: company.ann) } == 404)
        }
        #expect(try await company.make("db", for: nil).id != topic)
        #expect(try await node.members.all(of: "db", for: company.cy).map(\.name).sorted() == ["bob", "cy"])
    }

    @Test func onlyAnOwnerWhoManagesTheTeamGivesAndOnlyOnce() async throws {
        let company = try await Company()
        try await company.node.team("dev", members: [company.ann: .manager, company.dee: .manager])
        let topic = try await company.make("db", for: nil).idText
        try await company.share("db", with: "dee", as: .manager)
        try await company.send("x", to: "own", as: company.bob)
        #expect(try await refusalStatus { try await company.give(topic, to: "dev", as: company.dee) } == 403)
        #expect(try await refusalStatus { try await company.give("own", as: company.bob) } == 403)
        try await company.make("db", for: "dev")
        #expect(try await refusalStatus { try await company.give(topic, to: "dev") } == 409)

        for _ in 0..<2 { #expect(try await company.give(topic).topic.team == "ops") }
        try await company.node.topics.delete("dev:db", by: company.ann, copies: CopyCount())
        #expect(try await refusalStatus { try await company.give(topic, to: "dev") } == 409)
        try await company.delete("ann")
        #expect(try await company.node.topics.find(topic, for: company.dee, toDo: .manage).topic.team == "ops")
    }

    @Test func disablingAnOwnerListsWhatStopsAndDeletingThemWaitsForATeam() async throws {
        let company = try await Company()
        let node = company.node
        let topic = try await company.make("db", for: nil)
        try await company.make("diary", for: nil)
        try await company.share("db", with: "dee")
        try await company.watch(in: "db", as: company.ann)
        let token = try await company.token(.publish, topics: ["db"], of: AccountAccess(company.ann))
        try await company.disable("ann")
        let stopped = await company.offboarding.review(
            company.ann.user, tellsMembers: true, by: try node.domain.operator)
        await node.advance(seconds: 2)
        #expect(stopped.tokens.map(\.label) == ["publish"] && stopped.rules.map(\.name) == ["high"])
        #expect(stopped.sharedTopics == [topic.named] && !stopped.incomplete)
        #expect(company.pushes(to: "dee") == ["ann has been disabled"])
        #expect(try await refusalStatus { _ = try company.caller(token) } == 401)
        #expect(try await refusalStatus { try await company.delete("ann") } == 409)

        _ = try await node.topics.give(
            topicWithID: topic.idText, to: company.ops, by: node.domain.operator, copies: CopyCount())
        #expect(try await company.send("again", to: "db", as: company.caller(token)) == topic.id)
        #expect(try await company.status(in: topic.id, for: company.dee) == .noData)
        try await company.delete("ann")
    }

    @Test func aManagersEditLeavesARuleOnItsAuthorsMetricsAndNoDataIsNotWell() async throws {
        let company = try await Company()
        let topic = try await company.make("db", for: nil)
        try await company.share("db", with: "dee", as: .manager)
        try await company.watch(in: "db", as: company.ann)
        #expect(try await company.status(in: topic.id, for: company.ann) == .noData)
        try await company.write("load v=1", as: company.ann)
        #expect(try await company.judge.rules.all(in: nil, for: company.ann).map(\.status) == [.ok])
        try await company.write("load v=9\nsalary v=9", as: company.ann)
        #expect(try await company.status(in: topic.id, for: company.ann) == .firing)

        try await company.watch(above: 6, in: topic.idText, as: company.dee)
        await company.judge.judge(in: topic.id)
        let edited = try await company.judge.rules.rule(named: "high", in: "db", for: company.ann)
        #expect(edited.status == .firing && edited.userId == company.ann.user.description)
        let refusal = try await refusalStatus {
            _ = try await company.judge.rules.metrics("load", ofRule: "high", in: topic.idText, for: company.dee)
        }
        #expect(refusal == 403)
        try await company.watch("salary", in: topic.idText, as: company.dee)
        #expect(try await company.judge.rules.all(in: nil, for: company.ann).map(\.userId) == ["\(company.dee.user)"])
    }
}
