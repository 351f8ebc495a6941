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
        commit.writeOffs = [WriteOff(place, suspects: [.cluster])]
        _ = try file.store.commit(commit)
        let page = try file.changes()
        #expect(page.names == ["a", "c"] && page.hasGap && page.damaged.isEmpty)
    }

    @Test func aRunningStoreKnowsWhoseRowHasVanishedBeforeItWasIndexed() throws {
        try file.store.database.execute("DELETE FROM records WHERE name = 'b'")
        try file.store.indexTail()
        let label = DamagedRecord.Label(scope: .topic, kind: .message, stamp: Stamp(time: 1))
        #expect(try file.store.batches(after: [LanePosition(batch.lane, 0)]).first?.damaged.map(\.label) == [label])
    }

    @Test(arguments: [Scope.topic, Scope(high: 1, low: 1 << 48)])
    func aRowWithoutALabelIsAGapOnlyForThoseWhoseItMayHaveBeen(suspect: Scope) throws {
        try damageSecondRow(.vanishedUnindexed)
        var commit = Commit()
        commit.writeOffs = [WriteOff(place, suspects: [suspect])]
        _ = try file.store.commit(commit)
        #expect(try file.changes().hasGap == (suspect == .topic))
    }

    @Test func whatAPeerHadDroppedIsNotTakenForARowThatVanished() throws {
        var sparse = file.batch([.message("x"), .message("y"), .message("z")], origin: 2)
        sparse.records.remove(at: 1)
        _ = try file.store.commit(Commit(batches: [sparse]))
        let later = try file.append(.message("d"), .message("e"))
        try file.store.database.execute("DELETE FROM records WHERE name = 'd'")
        try file.reopen()
        #expect(try file.changes().damaged == [later.records[0].dot])
    }

    @Test func aRepairedRowThatVanishesAgainIsMissed() throws {
        try damageSecondRow(.vanished)
        _ = try file.store.commit(Commit(repairs: [batch]))
        try damageSecondRow(.vanishedUnindexed)
        #expect(try file.changes().damaged == [place.dot])
    }

    @Test func aRowThatHasBeenRepairedMeanwhileIsNotWrittenOff() throws {
        var commit = Commit()
        commit.writeOffs = [WriteOff(place, suspects: [.cluster])]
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
