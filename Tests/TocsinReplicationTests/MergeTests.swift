import Testing

@testable import TocsinReplication

@Suite struct MergeTests {
    private let owner = Scope(high: 1, low: 0)
    private let item = Scope(high: 1, low: 1)

    private func record(_ kind: UInt8, _ scope: Scope, stamp: Int64, origin: Int64 = 1) -> Record {
        let draft = Draft(key: RecordKey(RecordKind(rawValue: kind), scope), stamp: Stamp(rawValue: stamp))
        return Record(draft, dot: Dot(Origin(rawValue: origin), 1))
    }

    private func merged(_ records: [Record]) -> RegisterSet {
        records.reduce(into: RegisterSet()) { $0.merge($1) }
    }

    @Test(arguments: UInt64(1)...50) func registersIgnoreOrderAndRepeats(seed: UInt64) {
        var samples = Samples(seed: seed)
        let records = (1...30).map { Record(samples.draft(), dot: Dot(samples.origin(), $0)) }
        for _ in 0..<5 { #expect(merged((records + records).shuffled(using: &samples.random)) == merged(records)) }
        #expect(RegisterSet(records) == merged(records))
    }

    @Test func theGreaterStampWinsAndThenTheGreaterOrigin() {
        let winner = record(0x20, item, stamp: 5, origin: 2)
        let losers = [record(0x20, item, stamp: 4, origin: 9), record(0x20, item, stamp: 5, origin: 1)]
        #expect(merged([winner] + losers)[winner.key] == winner)
        #expect(merged(losers + [winner])[winner.key] == winner)
    }

    @Test func aDeletionBeatsALaterWriteAndSparesOtherScopes() {
        let (late, sibling) = (record(0x20, item, stamp: 9), record(0x20, Scope(high: 1, low: 2), stamp: 9))
        let registers = merged([record(0, item, stamp: 1), late, sibling])
        #expect(registers[late.key] == nil)
        #expect(registers[sibling.key] == sibling)
        #expect(merged([sibling, record(0, owner, stamp: 1)])[sibling.key] == nil)
    }

    @Test(arguments: UInt64(1)...50) func headsFormALattice(seed: UInt64) {
        var samples = Samples(seed: seed)
        let (first, second, third) = (samples.heads(), samples.heads(), samples.heads())
        #expect(first.union(second) == second.union(first))
        #expect(first.union(second).union(third) == first.union(second.union(third)))
        #expect(first.union(first.intersection(second)) == first)
        #expect(first.covers(second) == (first.distance(to: second) == 0))
    }

    @Test func aPartitionSetIteratesInOrder() {
        let chosen = [0, 63, 64, 255, 256].map { Partition.all[$0] }
        #expect(Array(chosen.reversed().reduce(into: PartitionSet()) { $0.insert($1) }) == chosen)
        #expect(Array(PartitionSet.all) == Partition.all)
    }
}
