import Testing
import TocsinEventLoop
import TocsinInMemory
import TocsinModel
import TocsinReplication

@testable import TocsinAccounts
@testable import TocsinCluster
@testable import TocsinPaging
@testable import TocsinRecords
@testable import TocsinStore
@testable import TocsinTopics

@CoreActor
struct SweepTests {
    private func pass(days: Int, on node: LoneNode) async {
        await node.advance(seconds: days * 86400, step: .seconds(days * 86400))
        await node.advance(seconds: 3)
        await AccountSweeper(records: node.records, tokens: node.tokens, devices: node.devices).sweepAll()
    }

    private func makeToken(for user: Caller, lifetimeSeconds: Int64? = nil, on node: LoneNode) async throws -> Token {
        try await node.tokens.create(
            for: try AccountAccess(user), label: "", scope: .full, topics: nil, lifetimeSeconds: lifetimeSeconds,
            copies: CopyCount())
    }

    private func register(_ token: String, for caller: Caller, on node: LoneNode) async throws -> String {
        try await node.devices.register(
            .apns, token: token, options: DeviceOptions(), knownID: nil, for: caller, copies: CopyCount()
        ).id
    }

    @Test func endedTokensAndDevicesLeaveAndThoseInUseStay() async throws {
        let node = try await LoneNode()
        let ann = try await node.user("ann")
        let account = try AccountAccess(ann)
        let working = try await makeToken(for: ann, on: node)
        try await node.tokens.revoke(try await makeToken(for: ann, on: node).id, of: account, copies: CopyCount())
        _ = try await makeToken(for: ann, lifetimeSeconds: 60, on: node)
        let expired = try await makeToken(for: ann, lifetimeSeconds: 60, on: node)
        let onPager = Caller(user: ann.user, credential: .token(id: expired.id), scope: .full, topics: nil)
        _ = try await register("pager", for: onPager, on: node)
        try await node.devices.signOut(try await register("sold", for: ann, on: node), of: account, copies: CopyCount())
        let lost = try node.devices.find(try await register("lost", for: ann, on: node), of: account)
        #expect(await node.devices.reject(lost, reason: "Unregistered", since: nil))

        await pass(days: 2, on: node)
        #expect(node.devices.all(of: account).compactMap(\.disabledReason) == ["Unregistered"])
        await pass(days: 31, on: node)
        await pass(days: 31, on: node)
        for isRestarted in [false, true] {
            if isRestarted { try await node.restart() }
            #expect(node.devices.allEnabled(of: ann.user).map(\.token).sorted() == ["ann", "pager"])
            #expect(Set(node.records.rows(Kinds.token).map(\.name)) == [working.id, expired.id])
            #expect(try node.authenticator.principal(forToken: working.token ?? "") != nil)
            let kinds: [any AnyKind] = [
                Kinds.tokenRevocation, Kinds.deviceSignOut, Kinds.deviceRejection, Kinds.device,
            ]
            #expect(kinds.map { node.records.count($0, of: ann.user) } == [0, 0, 0, 2])
            #expect(node.records.rows(Kinds.tokenHolder).count == 2)
        }
    }

    @Test func aNodeThatWasAwayRevivesNoTokenAndNoDevice() async throws {
        let node = try await LoneNode()
        let ann = try await node.user("ann", hasDevice: false)
        let account = try AccountAccess(ann)
        let token = try await makeToken(for: ann, on: node)
        let device = try await register("sold", for: ann, on: node)
        let old = [Kinds.token.code, Kinds.device.code, Kinds.tokenHolder.code].flatMap {
            node.node.registers.records($0, of: [.directory])
        }
        try await node.tokens.revoke(token.id, of: account, copies: CopyCount())
        try await node.devices.signOut(device, of: account, copies: CopyCount())
        for days in [2, 31, 31] { await pass(days: days, on: node) }
        await node.advance(seconds: 3)

        // An audit with the node that was away stores what this one lacks.
        let repairs = old.map {
            Batch(lane: Lane(.directory, $0.dot.origin), after: 0, through: $0.dot.sequence, records: [$0])
        }
        _ = node.disk.store.perform(.commit(Commit(repairs: repairs)))
        try await node.restart()
        #expect(node.records.has(Kinds.token.key(ann.user, token.id)))
        for _ in 0..<3 {
            #expect(try node.authenticator.principal(forToken: token.token ?? "") == nil)
            #expect(node.devices.all(of: account).isEmpty)
            await pass(days: 1, on: node)
        }
        #expect(!node.records.has(Kinds.token.key(ann.user, token.id)))
        #expect(try await register("sold", for: ann, on: node) == device)
        #expect(node.devices.enabled(device, of: ann.user) != nil)
    }

    @Test func aDelayWithAKeyLeavesOnceNoEarlierVersionCanBeDue() async throws {
        let node = try await LoneNode()
        let ann = try await node.user("ann", hasDevice: false)
        for (key, seconds) in [("released", 10), ("cancelled", MessageLimits.delaySeconds)] {
            var draft = MessageDraft(body: key)
            draft.key = key
            draft.delaySeconds = seconds
            try await node.publish(draft, to: "chores", as: ann)
        }
        let topic = try await node.topics.find("chores", for: ann, toDo: .read).id
        let waiting = try await node.records.read(Kinds.delayedMessage, of: topic)
        #expect(try await node.delays.cancel("cancelled", in: "chores", by: ann, copies: CopyCount()))
        await node.advance(seconds: 12)
        let emptied = try await node.records.read(Kinds.delayedMessage, of: topic)
        #expect(emptied.count == 2 && emptied.allSatisfy { $0.value == nil })
        for row in waiting {
            let expiry = try #require(row.expiry)
            #expect(try #require(emptied.first { $0.name == row.name }?.expiry) >= expiry)
        }
        await pass(days: 400, on: node)
        #expect(try await node.records.read(Kinds.delayedMessage, of: topic).isEmpty)
    }
}
