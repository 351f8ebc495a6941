import Testing
import TocsinEventLoop
import TocsinInMemory
import TocsinModel
import TocsinReplication
import TocsinSQLite

@testable import TocsinAccounts
@testable import TocsinCluster
@testable import TocsinDelivery
@testable import TocsinPaging
@testable import TocsinRecords
@testable import TocsinStore
@testable import TocsinTopics

/// Users whose records have left the cache, or have never been in it, are served like any other.
@CoreActor
struct IdleUserTests {
    private nonisolated static let cacheSizes = [0, Registers.defaultCacheBytes]
    /// Long enough for two checkpoints, the second of which covers all that came before.
    private static let settlingSeconds = 12

    @Test(arguments: cacheSizes) func aTokenWorksAfterARestartUntilItIsRevoked(cacheBytes: Int) async throws {
        let node = try await LoneNode(cacheBytes: cacheBytes)
        let account = try AccountAccess(try await node.user("ann"))
        let token = try await makeToken(for: account, on: node)
        try await node.restart()
        #expect(try node.authenticator.principal(forToken: token.token ?? "") != nil)

        try await node.tokens.revoke(token.id, of: account, copies: CopyCount())
        #expect(try node.authenticator.principal(forToken: token.token ?? "") == nil)
    }

    @Test(arguments: cacheSizes) func anIdleTopicIsPushedAtOnceAndNothingTwice(cacheBytes: Int) async throws {
        let node = try await LoneNode(cacheBytes: cacheBytes)
        let ann = try await node.user("ann")
        _ = try await node.user("bob")
        try await node.publish(MessageDraft(body: "alone"), to: "ops", as: ann)
        await node.advance(seconds: 1)
        _ = try await node.members.grant(.reader, to: "bob", in: "ops", by: ann, copies: CopyCount())

        for round in 1...3 {
            await node.advance(seconds: Self.settlingSeconds)
            if round == 2 { try await node.restart() }
            try await node.publish(MessageDraft(body: "shared"), to: "ops", as: ann)
            await node.clock.advance(by: .milliseconds(1))
            #expect(node.alerts(to: "ann").count == round + 1 && node.alerts(to: "bob").count == round)
        }
    }

    @Test(arguments: cacheSizes, [0, 12])
    func aPushThatWasPendingIsSentAfterARestart(cacheBytes: Int, pendingSeconds: Int) async throws {
        let node = try await LoneNode(cacheBytes: cacheBytes)
        let ann = try await node.user("ann")
        await node.advance(seconds: Self.settlingSeconds)
        node.provider.verdict = { _ in .unreachable }
        try await node.publish(MessageDraft(body: "owed"), to: "ops", as: ann)
        await node.advance(seconds: pendingSeconds)

        // The first restart must not lose what the checkpoint had.
        try await node.restart()
        await node.advance(seconds: pendingSeconds)
        await node.domain.node.stop()
        node.provider.verdict = { _ in .accepted }
        try await node.restart()
        await node.advance(seconds: 2)
        #expect(node.alerts(to: "ann").count == 1)
    }

    @Test func aStartLooksOnlyAtTheTopicsThatHavePushesLeft() async throws {
        let node = try await LoneNode()
        node.provider.verdict = { $0.device.token == "bob" ? .unreachable : .accepted }
        for name in ["ann", "bob", "cy"] {
            try await node.publish(MessageDraft(body: "news"), to: "ops", as: try await node.user(name))
        }
        await node.advance(seconds: Self.settlingSeconds)

        var owners: Set<UserID> = []
        try await node.records.replayCheckpoint(entriesFrom: .zero) { owners.formUnion($0.map(UserID.init)) }
        #expect(owners == [try node.users.find("bob").id])
    }

    @Test(arguments: cacheSizes) func aDeviceThatMovesToAnotherUserLeavesTheFirst(cacheBytes: Int) async throws {
        let node = try await LoneNode(cacheBytes: cacheBytes)
        let ann = try await node.user("ann")
        let bob = try await node.user("bob", hasDevice: false)
        #expect(node.devices.allEnabled(of: ann.user).count == 1)
        _ = try await node.devices.register(
            .apns, token: "ann", options: DeviceOptions(), knownID: nil, for: bob, copies: CopyCount())
        #expect(node.devices.allEnabled(of: ann.user).isEmpty && node.devices.allEnabled(of: bob.user).count == 1)
    }

    @Test func anIdleTopicWithManyMembersIsLoadedAndPushedToAll() async throws {
        let node = try await LoneNode()
        let ann = try await node.user("ann", hasDevice: false)
        let topic = try await node.publish(MessageDraft(body: "alone"), to: "ops", as: ann).topic.id
        var members = [try await node.user("bob").user]
        members += try (0..<Audiences.smallMemberLimit).map {
            UserID(name: try Name("u\($0)", of: "user"), generation: 0)
        }
        let stamp = node.records.nextStamp()
        let membership = StoredMembership(role: .reader, since: stamp)
        try await node.records.write(
            members.map { Kinds.membership.key($0, topic).write(membership, at: stamp) }, by: .system)
        await node.advance(seconds: Self.settlingSeconds)
        try await node.restart()

        #expect(node.paging.audiences.needsLoading(topic))
        #expect(try await node.publish(MessageDraft(body: "all"), to: "ops", as: ann).deviceCount == 1)
        await node.advance(seconds: 1)
        #expect(!node.paging.audiences.needsLoading(topic) && node.alerts(to: "bob").count == 1)
    }

    @Test func usersAreListedInPagesWithoutTheDeleted() async throws {
        let node = try await LoneNode(cacheBytes: 0)
        var ids: [UserID] = []
        for number in 0..<6 { ids.append(try await node.user("user\(number)").user) }
        ids.sort()
        try await node.users.delete(ids[1].description, by: node.domain.operator, copies: CopyCount())

        #expect(node.records.userIDs(after: nil, limit: 2) == [ids[0], ids[2]])
        #expect(node.records.userIDs(after: ids[2], limit: 9) == Array(ids[3...]))
    }

    @Test func aDiskThatFailsAReadSignsNobodyOutAndIsAskedAgain() async throws {
        let node = try await LoneNode(cacheBytes: 0)
        let ann = try await node.user("ann")
        let token = try await makeToken(for: try AccountAccess(ann), on: node).token ?? ""
        await node.advance(seconds: Self.settlingSeconds)
        try await node.restart()
        // With no room in the cache, reading two other users pushes this one out.
        for name in ["bob", "cy"] { _ = try await node.user(name) }
        await node.advance(seconds: 1)

        try node.disk.store.database.execute("ALTER TABLE records RENAME TO unreadable")
        let problem = #expect(throws: Problem.self) { try node.authenticator.principal(forToken: token) }
        #expect(problem?.status == 503)
        #expect(node.devices.allEnabled(of: ann.user).isEmpty)

        try node.disk.store.database.execute("ALTER TABLE unreadable RENAME TO records")
        await node.advance(seconds: 1, step: .milliseconds(100))
        #expect(node.devices.allEnabled(of: ann.user).count == 1)
        #expect(try node.authenticator.principal(forToken: token) != nil)
    }

    private func makeToken(for account: AccountAccess, on node: LoneNode) async throws -> Token {
        try await node.tokens.create(
            for: account, label: "", scope: .full, topics: nil, lifetimeSeconds: nil, copies: CopyCount())
    }
}
