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

@CoreActor
struct TeamTopicTests {
    @Test func membersHaveTheirRoleInEveryTopicAndLoseThemAllAtOnce() async throws {
        let company = try await Company()
        let db = try await company.make("db")
        #expect(db.topic.owner == company.ops.id.description && db.topic.team == "ops")
        #expect(try await company.send("one", to: "DB", as: company.bob) == db.id)
        #expect(try await refusalStatus { try await company.send("no", to: "db", as: company.cy) } == 403)
        #expect(try await refusalStatus { _ = try await company.titles(in: db.idText, for: company.dee) } == 404)

        _ = try await company.node.teams.grant(.reader, to: "dee", in: company.ops, copies: CopyCount())
        try await company.remove("cy")
        try await company.make("later")
        try await company.send("two", to: "later", as: company.bob)
        #expect(["ann", "cy", "dee"].map(company.pushes) == [["one", "two"], ["one"], ["two"]])
        var filter = HistoryFilter()
        filter.text = "one"
        for (caller, count) in [(company.dee, 1), (company.cy, 0)] {
            let page = try await company.node.history.page(of: nil, for: caller, filter: filter, page: nil, limit: 9)
            #expect(page.items.count == count)
        }
    }

    @Test func aNameLeadsToTheTeamsTopicAndNeverToAPrivateTwin() async throws {
        let company = try await Company()
        try await company.node.team("dev", members: [company.ann: .manager, company.bob: .publisher])
        let ofOps = try await company.make("db")
        let ofDev = try await company.make("dev:db", for: nil)
        #expect(try await company.make("db").id == ofOps.id)
        #expect(try await company.send("x", to: "Dev:db", as: company.bob) == ofDev.id)
        #expect(try await refusalStatus { try await company.send("x", to: "db", as: company.bob) } == 409)
        #expect(try await refusalStatus { try await company.send("x", to: "ops:typo", as: company.bob) } == 404)
        let limited = try company.caller(
            await company.token(.publish, topics: ["ops:db"], of: AccountAccess(company.bob)))
        for name in ["db", "ops:db"] { #expect(try await company.send("x", to: name, as: limited) == ofOps.id) }

        try await company.remove("cy")
        for name in ["db", "ops:db"] {
            #expect(try await refusalStatus { try await company.send("x", to: name, as: company.cy) } == 404)
        }
    }

    @Test func nobodyOutsideATeamMakesATopicThatIsNamedLikeOneOfIts() async throws {
        let company = try await Company()
        try await company.make("pages")
        let dev = try await company.node.team("dev")
        for caller in [company.dee, try company.caller(await company.token(.publish, of: AccountAccess(dev)))] {
            for name in ["ops:pages", "OPS:other"] {
                #expect(try await refusalStatus { try await company.send("x", to: name, as: caller) } == 404)
            }
            #expect(try await company.node.topics.all(for: caller, toDo: .publish).isEmpty)
            try await company.send("x", to: "host:disk", as: caller)
        }
    }

    @Test func aNamesakeThatIsOlderThanATeamWorksUntilItsOwnerCouldMeanTheTeams() async throws {
        let company = try await Company()
        let own = try await company.send("x", to: "dev:pages", as: company.dee)
        let dev = try await company.node.team("dev", members: [company.ann: .manager])
        let pages = try await company.make("pages", for: "dev")
        #expect(try await company.send("x", to: "dev:pages", as: company.dee) == own)

        _ = try await company.node.teams.grant(.publisher, to: "dee", in: dev, copies: CopyCount())
        let problem = await #expect(throws: Problem.self) {
            try await company.send("x", to: "dev:pages", as: company.dee)
        }
        #expect(problem?.status == 409 && problem?.detail.contains(pages.idText) == true)
        try await company.node.topics.delete(own.description, by: company.dee, copies: CopyCount())
        #expect(try await company.send("x", to: "dev:pages", as: company.dee) == pages.id)
    }

    @Test func aFailedPageInAGivenTopicIsForTheTeamAndNotForItsDeletedGiver() async throws {
        let company = try await Company()
        let node = company.node
        try await company.make("db", for: nil, step: ["ann"])
        try await company.give("db")
        try await company.delete("ann")
        try await company.send("down", priority: 5, to: "db", as: company.bob)
        await node.advance(seconds: 5)
        let fault = try #require(FailedPageFaults.faults(for: node.paging.runner.failedPages).first)
        #expect(fault.detail.hasSuffix("Tell the managers of the team \(company.ops.id)."))
        let review = await node.paging.onCall.checks.review(for: try node.domain.operator)
        #expect(review.faults.contains { $0.hasSuffix("who has been deleted.") })
    }

    @Test func aPersonalSharesNameIsRefusedWithItsCure() async throws {
        let company = try await Company()
        let topic = try await company.make("mine", for: nil)
        try await company.share("mine", with: "dee", as: .publisher)
        let problem = await #expect(throws: Problem.self) { try await company.send("x", to: "Mine", as: company.dee) }
        #expect(problem?.status == 409 && problem?.detail.contains(topic.idText) == true)
        let account = try AccountAccess(company.dee)
        #expect(try await refusalStatus { _ = try await company.token(.publish, topics: ["mine"], of: account) } == 409)
        #expect(try await company.node.topics.all(for: company.dee).map(\.id) == [topic.id])
    }

    @Test func membersWhomNoStepNamesReadEverythingAndArePagedOnlyIfTheyAsk() async throws {
        let company = try await Company()
        try await company.make("db", step: ["bob"])
        try await company.send("first", priority: 5, to: "db", as: company.ann)
        #expect(["ann", "bob", "cy"].map(company.pushes) == [[], ["first"], []])
        #expect(try await company.titles(in: "db", for: company.cy) == ["first"])

        _ = try await company.node.members.setSubscribed(true, to: "db", for: company.cy, copies: CopyCount())
        try await company.send("second", priority: 5, to: "db", as: company.ann)
        #expect(["ann", "cy"].map(company.pushes) == [[], ["second"]])
    }

    @Test func aTeamsTokensAndMetricsOutliveTheManagerWhoMadeThem() async throws {
        let company = try await Company()
        let db = try await company.make("db")
        let account = try AccountAccess(company.node.teams.find("ops", for: company.ann, needing: .manager))
        #expect(try await refusalStatus { _ = try await company.token(.full, of: account) } == 400)
        let token = try await company.token(.publish, of: account)
        try await company.watch(in: "db", as: company.ann)
        try await company.delete("ann")

        let sender = try company.caller(token)
        try await company.send("fresh", to: "made on first use", as: sender)
        #expect(company.pushes(to: "cy") == ["fresh"])
        try await company.write("load v=9", as: sender)
        #expect(try await company.status(in: db.id, for: company.cy) == .firing)
        let asReader = try company.node.teams.find("ops", for: company.cy, needing: .reader)
        #expect(try await company.seriesCount(MetricsAccess(asReader)) == 1)
        #expect(try await company.seriesCount(MetricsAccess(company.cy)) == 0)
    }

    @Test func aTeamThatHasTopicsIsDeletedOnlyByForceAndItsNameStartsAfresh() async throws {
        let company = try await Company()
        let node = company.node
        try await company.make("db")
        let gift = try await company.send("old", to: "mine", as: company.ann)
        try await company.give("mine")
        let token = try await company.token(.publish, of: AccountAccess(company.ops))
        func delete(isForced: Bool) async throws {
            try await node.topics.delete(company.ops, isForced: isForced, by: node.domain.operator, copies: CopyCount())
        }
        #expect(try await refusalStatus { try await delete(isForced: false) } == 409)
        #expect(try await node.topics.all(for: company.cy).count == 2)

        try await delete(isForced: true)
        for caller in [company.ann, company.cy] { #expect(try await node.topics.all(for: caller).isEmpty) }
        #expect(node.held[gift] == nil)
        #expect(try await refusalStatus { _ = try company.caller(token) } == 401)
        let next = try await node.team("ops")
        #expect(next.id != company.ops.id && node.teams.members(of: next.id).isEmpty)
    }

    @Test func aTopicAndAMemberThatAreAddedOnTwoSidesOfASplitFindEachOther() async throws {
        let cluster = try await MemoryCluster()
        let ann = try await cluster.user("ann")
        let bob = try await cluster.user("bob")
        let left = cluster[0]
        let right = cluster[1]
        let team = try await cluster.run {
            try await left.teams.create(name: "ops", by: left.operator, copies: CopyCount())
        }
        _ = try await cluster.run { try await left.teams.grant(.manager, to: "ann", in: team, copies: CopyCount()) }
        cluster.isolate(0)
        await cluster.advance(seconds: 5)
        let topic = try await cluster.run {
            try await left.topics.create(TopicChanges(name: "ops:db"), for: ann, copies: CopyCount()).id
        }
        _ = try await cluster.run { try await right.teams.grant(.publisher, to: "bob", in: team, copies: CopyCount()) }
        cluster.heal()
        try await cluster.advance {
            (0..<3).allSatisfy { cluster[$0].sharing.role(of: bob.user, in: topic) == .publisher }
        }
        await cluster.shutDown()
    }

    @Test func groupsGiveAndTakeRolesAndLeaveAManagersChoiceAlone() async throws {
        let company = try await Company()
        let node = company.node
        let start = node.records.time
        @discardableResult
        func signIn(groups: [String]?, after seconds: Int64) async throws -> Role? {
            let identity = Identity(
                issuer: "https://login.example.com", subject: "7", username: "zoe", email: nil, hasWholeProfile: true,
                session: [1], issuedAt: start + seconds * 1000, expiresAt: start + 600_000, groups: groups)
            return node.teams.role(of: try await node.authenticator.caller(for: identity).user, in: company.ops.id)
        }
        func set(_ role: Role?, of group: String) async throws {
            try await node.teams.groups.set(role, ofGroup: group, in: company.ops, copies: CopyCount())
        }
        try await set(.reader, of: "staff")
        #expect(try await signIn(groups: ["staff", "sre"], after: 1) == .reader)
        try await set(.manager, of: "sre")
        #expect(try await signIn(groups: nil, after: 2) == .manager)
        #expect(try await refusalStatus { try await company.remove("zoe") } == 409)
        try await set(nil, of: "sre")
        #expect(try await signIn(groups: nil, after: 3) == .reader)
        #expect(try await signIn(groups: ["Staff"], after: 4) == nil)
        #expect(try await signIn(groups: ["staff"], after: 1) == nil)

        _ = try await node.teams.grant(.publisher, to: "zoe", in: company.ops, copies: CopyCount())
        #expect(try await signIn(groups: [], after: 5) == .publisher)
    }
}
