import Testing
import TocsinAccounts
import TocsinCluster
import TocsinEventLoop
import TocsinInMemory
import TocsinModel
import TocsinPaging
import TocsinReplication
import TocsinStore
import TocsinTopics

@testable import TocsinRecords

@CoreActor
struct StorageTests {
    private let large = MessageDraft(body: String(repeating: "x", count: 100_000))
    private let largePage = MessageDraft(body: String(repeating: "x", count: 100_000), repeatSeconds: 3600)

    @Test func aQuotaStopsOrdinaryMessagesThenAlertsAndNeverAnswersOrDeletions() async throws {
        let node = try await LoneNode()
        let ann = try await node.user("ann", hasDevice: false)
        let ben = try await node.user("ben", hasDevice: false)
        try await node.quotas.setQuota(1 << 20, of: "ann", by: node.domain.operator, copies: CopyCount())
        let page = try await node.publish(MessageDraft(body: "down", repeatSeconds: 3600), to: "pages", as: ann)

        let ordinary = try await flood(node, with: large, as: ann)
        #expect(ordinary.count == 10 && ordinary.refusal.status == 403 && ordinary.refusal.code == "quota_exceeded")
        #expect(ordinary.refusal.detail.contains("storage quota of 1 MiB"))
        let alerts = try await flood(node, with: largePage, as: ann)
        #expect(alerts.count == 10 && alerts.refusal.detail.contains("allowance for alerts is spent"))
        try await node.publish(large, to: "flood", as: ben)

        _ = try await node.acknowledgements.acknowledge(page.id, in: "pages", by: ann, copies: CopyCount())
        try await node.topics.delete("flood", by: ann, copies: CopyCount())
        await node.advance(seconds: 3)
        #expect(try await node.quotas.use(of: AccountAccess(ann)).usedBytes < 10_000)
        try await node.publish(large, to: "flood", as: ann)
    }

    @Test func somebodyFarOverANewQuotaStillGetsAlertsAfterARestart() async throws {
        let node = try await LoneNode()
        let ann = try await node.user("ann", hasDevice: false)
        for _ in 0..<30 { try await node.publish(large, to: "flood", as: ann) }
        try await node.quotas.setQuota(1000, of: "ann", by: node.domain.operator, copies: CopyCount())
        try await node.restart()
        #expect(try await flood(node, with: large, as: ann).count == 0)
        try await node.publish(MessageDraft(body: "down", priority: 4), to: "new", as: ann)

        try await node.quotas.setQuota(nil, of: "ann", by: node.domain.operator, copies: CopyCount())
        try await node.publish(large, to: "flood", as: ann)
        let largest = try await node.quotas.largest(for: node.domain.operator)
        #expect(largest.map(\.userName) == ["ann"] && largest[0].defaultQuota && largest[0].usedBytes > 3_100_000)
    }

    /// The owner keeps 10 MiB, and a disk is short below 256 MiB. Rooms are in mebibytes.
    @Test(
        arguments: [
            ([], [WritePurpose.metrics, .ordinaryMessage, .alert, .setup, .upkeep]),
            ([200, 200, 200], [.ordinaryMessage, .alert, .setup, .upkeep]),
            ([3], [.ordinaryMessage, .alert, .setup, .upkeep]),
            ([30, 30], [.alert, .setup, .upkeep]),
            ([2, 2, 200], [.setup, .upkeep]),
        ] as [([Int], [WritePurpose])])
    func writesAreRefusedInOrderAsDisksFill(rooms: [Int], taken: [WritePurpose]) {
        let all: [WritePurpose] = [.metrics, .ordinaryMessage, .alert, .setup, .upkeep]
        #expect(all.filter { isTaken($0, usedBytes: 10 << 20, rooms: rooms) } == taken)
    }

    @Test func theLargestOwnerIsRefusedFirstAlsoForOneReplicasDisk() {
        for rooms in [[200], [200, 200, 200]] {
            #expect(!isTaken(.ordinaryMessage, usedBytes: 500 << 20, rooms: rooms))
            #expect(isTaken(.ordinaryMessage, usedBytes: 20 << 20, rooms: rooms))
        }
        #expect(isTaken(.ordinaryMessage, usedBytes: 1000, rooms: [7, 7, 7]))
        #expect(!isTaken(.ordinaryMessage, usedBytes: 1000, rooms: [4, 4, 4]))
    }

    @Test func alertsAloneTakeLittleOfAShortDisk() async throws {
        let node = try await LoneNode()
        let ann = try await node.user("ann", hasDevice: false)
        for _ in 0..<30 { try await node.publish(large, to: "flood", as: ann) }
        node.disk.gauge.room = DiskRoom(bytes: 8 << 20, marginBytes: 32 << 20)
        let alerts = try await flood(node, with: largePage, as: ann)
        #expect(alerts.count == 5 && alerts.refusal.status == 503 && alerts.refusal.code == "storage_low")
        try await node.publish(largePage, to: "pages", as: node.user("ben", hasDevice: false))
        try await node.users.delete("ann", by: node.domain.operator, copies: CopyCount())
    }

    @Test(arguments: ["quota_exceeded", "storage_low"])
    func withoutRoomANoteIsRefusedForGoodAndAnAnswerIsTaken(code: String) async throws {
        let team = try await Team()
        let id = try await team.fire("db")
        if code == "storage_low" {
            team.node.disk.gauge.room = DiskRoom(bytes: 4 << 20, marginBytes: 32 << 20)
        } else {
            try await team.node.quotas.setQuota(1, of: "ann", by: team.node.domain.operator, copies: CopyCount())
        }
        await team.advance(2)
        let refusal = await #expect(throws: Problem.self) { _ = try await team.answer(id, .note("Looking.")) }
        #expect(refusal?.status == 403 && refusal?.code == code)
        #expect(try await team.answer(id, .acknowledge).state == .acknowledged)
        #expect(try await team.timeline(id).allSatisfy { !$0.hasPrefix("noted") })
    }

    @Test func aSpentAllowanceOutlastsARestartAndEndsUnderTheQuota() async throws {
        let node = try await LoneNode()
        let ann = try await node.user("ann", hasDevice: false)
        try await node.quotas.setQuota(1, of: "ann", by: node.domain.operator, copies: CopyCount())
        #expect(try await flood(node, with: largePage, as: ann).count == 10)
        await node.advance(seconds: 1)
        try await node.restart()
        #expect(try await flood(node, with: largePage, as: ann).count == 0)

        try await node.quotas.setQuota(2 << 20, of: "ann", by: node.domain.operator, copies: CopyCount())
        _ = try await flood(node, with: large, as: ann)
        await node.advance(seconds: 1)
        try await node.restart()
        #expect(try await flood(node, with: largePage, as: ann).count == 10)
    }

    @Test func aDeletionMakesItsOwnRoomOnADiskThatTakesNoWrites() async throws {
        let node = try await LoneNode()
        let ann = try await node.user("ann", hasDevice: false)
        for _ in 0..<3 { try await node.publish(large, to: "flood", as: ann) }
        node.disk.gauge.room = DiskRoom(bytes: 1 << 20, marginBytes: 32 << 20)
        node.disk.failure = "the disk is full"
        await #expect(throws: Problem.self) { _ = try await node.user("ben", hasDevice: false) }

        let deletion = CoreActor.spawn { () -> Bool in
            (try? await node.topics.delete("flood", by: ann, copies: CopyCount())) != nil
        }
        await node.advance(seconds: 2)
        #expect(try await node.quotas.use(of: AccountAccess(ann)).usedBytes < 10_000)
        node.disk.failure = nil
        await node.advance(seconds: 3)
        #expect(await deletion.value)
    }

    @Test(arguments: [ClusterError.overQuota(detail: "a"), .shortOfRoom(detail: "b"), .storeFailing(reason: "c")])
    func aRefusalReachesTheNodeThatForwardedTheWrite(error: ClusterError) throws {
        #expect(try ClusterError(wireBytes: error.wireBytes) == error)
    }

    private func flood(_ node: LoneNode, with draft: MessageDraft, as caller: Caller) async throws
        -> (count: Int, refusal: Problem)
    {
        for count in 0..<100 {
            do {
                try await node.publish(draft, to: "flood", as: caller)
            } catch let problem as Problem {
                return (count, problem)
            }
        }
        throw Problem.forbidden("The flood was never refused.")
    }

    private func isTaken(_ purpose: WritePurpose, usedBytes: Int, rooms: [Int]) -> Bool {
        var rules = StorageRules()
        let outlook = StorageOutlook(
            usedBytes: usedBytes, writeBytes: 1000, replicaCount: 3,
            shortDisks: rooms.map { DiskRoom(bytes: $0 << 20, marginBytes: 256 << 20) })
        return rules.refusal(of: purpose, by: .cluster, quotaBytes: 0, outlook: outlook, time: 0) == nil
    }
}
