import Testing
import TocsinReplication

@testable import TocsinStore

/// Work on a large topic is cut into steps, between which commits get their turn.
struct StepTests {
    @Test func anAuditHasTheTailIndexedOnlyForALaneThatIsInIt() throws {
        let file = try StoreFile()
        let earlier = try file.append(.message("a"), origin: 1)
        try file.store.indexTail()
        let later = try file.append(.message("b"), origin: 2)
        for (batch, isIndexed) in [(earlier, false), (later, true)] {
            let stretch = Stretch(lane: batch.lane, after: 0, through: 1, time: 0)
            #expect(try file.store.liveRecords(in: stretch).records == batch.records)
            #expect(file.store.isFullyIndexed == isIndexed)
        }
    }

    @Test func aCountTakesStepsAndCountsTwinsOnce() throws {
        let file = try StoreFile()
        let total = RecordStore.countStepRows + 10
        _ = try file.store.commit(
            Commit(batches: [file.batch((1...total).map { .message("m\($0)", stamp: Int64($0)) })]))
        try file.append(.message("m1", stamp: 9000), origin: 2)

        var count = try file.store.advance(KeyCount(of: .message, in: .owner))
        #expect(!count.isDone && count.total < RecordStore.countStepRows)
        count = try file.store.advance(count)
        #expect(count.isDone && count.total == total)
        #expect(try file.store.advance(KeyCount(of: .message, in: .topic, through: Stamp(time: 5))).total == 4)
    }

    @Test func aReadForAPeerDoesNotPassAllOfADeletedTopicAtOnce() throws {
        let file = try StoreFile()
        let value = [UInt8](repeating: 0, count: RecordStore.skippedByteLimit / 4)
        let drafts = (1...10).map { Draft(key: RecordKey(.message, .topic, "m\($0)"), stamp: .zero, value: value) }
        _ = try file.store.commit(Commit(batches: [file.batch(drafts)]))
        try file.append(.register(.deletion, stamp: 2))

        var batches: [Batch] = []
        for _ in 0..<3 {
            batches += try file.store.export(
                file.partition, after: Heads(batches.map { Dot($0.lane.origin, $0.through) })
            )
            .batches
        }
        #expect(batches.map(\.through) == [4, 8, 11])
        #expect(batches.flatMap(\.records).map(\.key.kind) == [.deletion])
    }
}
