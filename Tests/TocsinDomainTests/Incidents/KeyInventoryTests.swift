import Testing
import TocsinEventLoop
import TocsinInMemory
import TocsinModel
import TocsinRecords
import TocsinReplication
import TocsinStore

@testable import TocsinPaging

@CoreActor
struct KeyInventoryTests {
    @Test func aNewKeyItsResolutionAndItsNextFiringReadNothing() async throws {
        let node = try await LoneNode()
        let ann = try await node.user("ann", hasDevice: false)
        for _ in 0..<2 {
            try await node.publish(MessageDraft(body: "first"), to: "ops", as: ann, repeatKey: .recent("first"))
        }
        let readCount = node.disk.readCount
        for draft in [MessageDraft.firing("db"), .resolved("db"), .firing("db"), MessageDraft(body: "no key")] {
            try await node.publish(draft, to: "ops", as: ann, repeatKey: .recent(""))
        }
        try await node.publish(MessageDraft(body: "a remark", key: "web"), to: "ops", as: ann)
        #expect(node.disk.readCount == readCount)
    }

    /// A start finds a key in the inventory once that has been saved, and until then among the latest events.
    @Test(arguments: [0, 5]) func aStartFindsTheOpenKeysAndRemembersTheEndedOnes(seconds: Int) async throws {
        let team = try await Team()
        try await team.fire("ends late")
        await team.advance(5)
        let open = try await team.fire("open")
        let ended = try await team.fire("ends")
        try await team.publish(.resolved("ends"))
        try await team.publish(.resolved("ends late"))
        await team.advance(seconds)
        if seconds > 0 { #expect(try team.node.disk.store.inventory().items.count == 1) }

        try await team.node.restart()
        #expect(try await team.incidents([.open]).map(\.id) == [open])
        #expect(team.node.paging.log.liveEntries.count == 1)
        #expect(try await team.fire("ends") != ended)
    }

    @Test func aLateFiringOpensNothingAfterTwoStarts() async throws {
        let team = try await Team()
        try await team.notify(resolved: ["a"])
        for _ in 0..<2 {
            try await team.node.restart()
            await team.advance(5)
        }
        try await team.notify(firing: ["a"])
        #expect(try await team.incidents([.open]) == [])
    }

    @Test func anIncidentThatHasBeenIdleForDaysIsFoundAtAStart() async throws {
        let team = try await Team()
        let id = try await team.fire("db")
        try await team.answer(id, .acknowledge)
        for day in 0..<3 {
            await team.jump(86400)
            try await team.publish(.resolved("other \(day)"))
        }
        await team.advance(5)
        #expect(try team.node.disk.store.inventoryNotes(after: 0).notes.count <= 2)
        try await team.node.restart(after: .seconds(3 * 86400))
        #expect(try await team.incidents([.acknowledged]).map(\.id) == [id])
    }

    @Test func whatFiresAfterTheDiskHasFailedIsSavedToo() async throws {
        let team = try await Team()
        team.node.disk.failure = "The disk is full."
        _ = try? await team.fire("refused")
        team.node.disk.failure = nil
        await team.advance(10)
        let id = try await team.fire("db")
        await team.advance(5)
        #expect(try team.node.disk.store.inventory().items.count == 1)
        try await team.node.restart()
        #expect(try await team.incidents([.open]).map(\.id) == [id])
    }

    @Test func theFilterNeverDeniesAKeyAndSeldomInventsOne() {
        var keys = RecentKeys(period: .seconds(10), at: .zero)
        let added = UInt64(0)..<6000
        for key in added { keys.insert(key) }
        #expect((UInt64(6000)..<16000).count(where: keys.mayContain) <= 5)
        for second in [9, 10, 19] {
            keys.forgetOldKeys(at: .seconds(second))
            #expect(added.allSatisfy(keys.mayContain))
        }
        keys.forgetOldKeys(at: .seconds(20))
        #expect(!added.contains(where: keys.mayContain))
    }
}
