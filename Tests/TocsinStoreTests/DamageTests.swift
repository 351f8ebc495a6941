import Testing
import TocsinReplication
import TocsinSQLite

@testable import TocsinStore

@Suite struct DamageTests {
    enum Harm: CaseIterable {
        case garbled, vanished, vanishedUnindexed
    }

    private let file: StoreFile
    private let batch: Batch

    init() throws {
        file = try StoreFile()
        batch = try file.append(.message("a"), .message("b"), .message("c"))
    }

    private var place: LanePosition { LanePosition(batch.lane, 2) }

    private func damageSecondRow(_ harm: Harm) throws {
        if harm != .vanishedUnindexed { try file.store.indexTail() }
        try file.store.database.execute(
            harm == .garbled
                ? "UPDATE records SET value = x'00' WHERE name = 'b'" : "DELETE FROM records WHERE name = 'b'")
        try file.reopen()
    }

    @Test(arguments: Harm.allCases) func aFeedWaitsAtADamagedRowUntilItIsRepaired(harm: Harm) throws {
        try damageSecondRow(harm)
        let first = try file.changes()
        #expect(first.names == ["a"] && first.damaged == [place.dot] && !first.hasGap)
        #expect(try file.changes(after: first).through == first.through)
        #expect(file.store.damage == [place])
        _ = try file.store.commit(Commit(repairs: [batch]))
        let rest = try file.changes(after: first)
        #expect(rest.names == ["b", "c"] && !rest.hasGap)
        #expect(file.store.damage.isEmpty)
    }

    @Test(arguments: Harm.allCases) func aRowThatIsWrittenOffIsAGap(harm: Harm) throws {
        try damageSecondRow(harm)
        var commit = Commit()
        commit.writeOffs = [place]
        _ = try file.store.commit(commit)
        let page = try file.changes()
        #expect(page.names == ["a", "c"] && page.hasGap && page.damaged.isEmpty)
    }

    @Test func aRowThatHasBeenRepairedMeanwhileIsNotWrittenOff() throws {
        var commit = Commit()
        commit.writeOffs = [place]
        _ = try file.store.commit(commit)
        let page = try file.changes()
        #expect(page.names == ["a", "b", "c"] && !page.hasGap)
    }

    @Test(arguments: Harm.allCases) func aReplicaThatCopiesADamagedOneKnowsWhatItLacks(harm: Harm) throws {
        try damageSecondRow(harm)
        let peer = try file.copyToPeer(batch.lane)
        try peer.reopen()
        let page = try peer.changes()
        #expect(page.names == ["a"] && page.damaged == [place.dot] && !page.hasGap)
    }
}
