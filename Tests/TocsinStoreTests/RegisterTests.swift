import Foundation
import Testing
import TocsinSQLite

@testable import TocsinReplication
@testable import TocsinStore

@Suite struct RegisterTests {
    private static let lookups: LookupTerms = [.resident: { [$0.key.name] }]

    private let file: StoreFile

    init() throws { file = try StoreFile() }

    @Test(arguments: [0, 2048, Registers.defaultCacheBytes])
    func aCacheOfAnySizeGivesWhatMergingEveryRecordGives(cacheBytes: Int) throws {
        let registers = try file.store.contents(cacheBytes: cacheBytes).registers
        var random = SeededGenerator(seed: 1)
        let scopes = (0..<12).map { Scope(high: $0 / 3, low: $0 % 3) }.filter { $0.high > 0 || $0 == .cluster }
        let keys = scopes.flatMap { scope in ["a", "b"].map { RecordKey(.resident, scope, $0) } }
        var all = RegisterSet()

        for step in 0..<200 {
            var key = try #require(keys.randomElement(using: &random))
            if step % 50 == 49, key.scope != .cluster { key = RecordKey(.deletion, key.scope) }
            let draft = Draft(key: key, stamp: Stamp(time: .random(in: 0...100, using: &random)))
            for record in try writeToDirectory(draft) {
                all.merge(record)
                registers.merge(record, into: .directory)
            }
            if step.isMultiple(of: 40) { try file.tidy(TidyOrder(expiryTime: 0)) }

            let asked = try #require(keys.randomElement(using: &random))
            #expect(registers[.directory, asked] == all[asked])
            #expect(
                registers.records(.resident, in: asked.scope, of: .directory)
                    == Array(all.records(.resident, in: asked.scope)))
        }
    }

    @Test func unknownOwnersPushNobodyOutOfTheCache() throws {
        let record = Record(.register(.resident, stamp: 1), dot: Dot(Origin(rawValue: 1), 1))
        var readCount = 0
        let registers = try Registers(cacheBytes: 4096, dropping: []) { query in
            var rows = RegisterRows()
            guard query == .owner(.owner, in: .directory) else { return rows }
            readCount += 1
            rows.intact = [(.directory, record)]
            return rows
        }
        #expect(registers[.directory, record.key] == record)
        for number in UInt64(2)..<1000 {
            #expect(registers[.directory, RecordKey(.resident, Scope(high: number, low: 0))] == nil)
        }
        #expect(registers[.directory, record.key] == record && readCount == 1)
    }

    @Test func aPartitionThatIsGivenUpHasNoRegistersThoughItsRowsRemain() throws {
        let key = try file.append(.register(.resident, stamp: 1)).records[0].key
        let registers = try file.store.contents().registers
        #expect(registers[file.partition, key] != nil)
        registers.drop(file.partition)
        #expect(registers[file.partition, key] == nil && registers.records(.resident, of: [file.partition]).isEmpty)
    }

    @Test func aDamagedRowIsReportedAndNeverServed() throws {
        let batch = try file.append(.register(.resident, stamp: 1))
        try file.store.database.execute("UPDATE records SET value = x'00'")
        let registers = try file.store.contents().registers
        #expect(registers[file.partition, batch.records[0].key] == nil)
        #expect(registers.takeDamaged() == [LanePosition(batch.lane, 1)])
    }

    @Test func termsFindRowsThatWereWrittenWithoutTheTableAndLeaveWithThem() throws {
        let early = try writeToDirectory(Draft(key: RecordKey(.resident, .owner, "early"), stamp: .zero, expiry: 5))
        let registers = try file.store.contents(lookups: Self.lookups).registers
        let late = try writeToDirectory(Draft(key: RecordKey(.resident, .owner, "late"), stamp: .zero))
        #expect(registers.records(.resident, withTerm: "early") == early)
        #expect(registers.records(.resident, withTerm: "late") == late)

        try file.tidy(TidyOrder(expiryTime: 10))
        #expect(registers.records(.resident, withTerm: "early").isEmpty)
        #expect(try file.store.database.first("SELECT count(*) FROM lookups") { $0.integer(0) } == 1)
    }

    @Test func aFileThatHasNoRoomForTheDerivedTablesIsStillReadWhole() throws {
        let written = try writeToDirectory(Draft(key: RecordKey(.resident, .owner, "token"), stamp: .zero))
        let database = try Database(path: ":memory:", mode: .readWriteCreate)
        try file.store.copy(to: database)
        try database.execute(
            """
            DROP INDEX resident_by_owner; DROP INDEX resident_by_kind; DROP TRIGGER usage_of_removed; DROP TABLE usage;
            DROP TABLE usage_progress; DROP TABLE lookups; DROP TABLE lookup_progress; DROP TABLE checkpoint;
            VACUUM; PRAGMA max_page_count = 1;
            """)
        let store = try RecordStore(database, path: ":memory:")
        let registers = try store.contents(lookups: Self.lookups).registers
        #expect(registers.records(.resident, withTerm: "token") == written)
        #expect(registers[.directory, written[0].key] == written[0])
        while try store.countUsage() {}
        #expect(store.gauge.usedBytes(of: .owner) == StorageGauge.cost(of: written[0].draft))
        #expect(store.checkpoint() == nil)
    }

    @Test func savedUsageNeedsNoCountingAndFollowsRemovals() throws {
        let drafts = (0..<2500).map { Draft.message("m\($0)", expiry: $0.isMultiple(of: 2) ? 5 : nil) }
        _ = try file.store.commit(Commit(batches: [file.batch(drafts)]))
        while try file.store.countUsage() {}
        try file.store.saveUsage()
        try file.append(.message("unsaved"))
        try file.reopen()
        _ = try file.store.contents()
        #expect(try !file.store.countUsage())

        var kept = drafts + [.message("unsaved")]
        for _ in 0..<2 {
            let byteCount = kept.map(StorageGauge.cost).reduce(0, +)
            #expect(file.store.gauge.usedBytes(of: .owner) == byteCount)
            #expect(try file.store.largestOwners(limit: 1).map(\.usedBytes) == [byteCount])
            try file.tidy(TidyOrder(expiryTime: 10))
            try file.store.saveUsage()
            kept.removeAll { $0.expiry != nil }
        }
    }

    @Test func everyReadOfRegistersSearchesItsIndexByTheWholeKey() throws {
        let searches: [(statement: StaticString, index: String)] = [
            (RegisterReader.ofOwner, "resident_by_owner (part=? AND scope>? AND scope<?)"),
            (RegisterReader.ofKey, "resident_by_owner (part=? AND scope=? AND kind=? AND name=?)"),
            (RegisterReader.ofScopeAndKind, "resident_by_owner (part=? AND scope=? AND kind=?)"),
            (RegisterReader.afterName, "resident_by_owner (part=? AND scope=? AND kind=? AND name>?)"),
            (RegisterReader.afterScope, "resident_by_owner (part=? AND scope>?)"),
            (RegisterReader.ofKind, "resident_by_kind (kind=?)"),
            (RegisterReader.ofTerm, "PRIMARY KEY (term=?)"),
        ]
        for (statement, index) in searches {
            let plan = try file.store.database.plan(of: statement)
            #expect(plan.first?.contains(index) == true && plan.allSatisfy { $0.hasPrefix("SEARCH") }, "\(plan)")
        }
    }

    private func writeToDirectory(_ draft: Draft) throws -> [Record] {
        let lane = Lane(.directory, Origin(rawValue: 1))
        let head = file.store.memory.heads[.directory]?[lane.origin] ?? 0
        let batch = Batch(
            lane: lane, after: head, through: head + 1, records: [Record(draft, dot: Dot(lane.origin, head + 1))])
        return try file.store.commit(Commit(batches: [batch])).flatMap(\.records).map(\.record)
    }
}
