import Foundation
import Testing
import TocsinReplication
import TocsinSQLite

@testable import TocsinStore

/// A disk of a set size, on which the store's real files count. It notes when they outgrow it.
private final class SmallVolume: Volume {
    var totalBytes: Int
    private(set) var reserveBytes = 0
    private(set) var wasOverfilled = false
    private let path: String

    init(totalBytes: Int, path: String) {
        self.totalBytes = totalBytes
        self.path = path
    }

    var fileByteCounts: (database: Int, log: Int) { (size(of: path), size(of: path + "-wal")) }
    var freeBytes: Int { totalBytes - reserveBytes - fileByteCounts.database - fileByteCounts.log }

    var space: (freeBytes: Int, totalBytes: Int)? {
        if freeBytes < 0 { wasOverfilled = true }
        return (max(freeBytes, 0), totalBytes)
    }

    func resizeReserve(to byteCount: Int) -> Int {
        reserveBytes = max(min(byteCount, reserveBytes + freeBytes), 0)
        return reserveBytes
    }

    private func size(of file: String) -> Int {
        ((try? FileManager.default.attributesOfItem(atPath: file))?[.size] as? NSNumber)?.intValue ?? 0
    }
}

@Suite struct RoomTests {
    private static let otherOwner = Scope(high: 2, low: 0)

    private let file: StoreFile

    init() throws { file = try StoreFile() }

    @Test func expiryFreesADiskThatIsFullOfLargeMessages() throws {
        let volume = SmallVolume(totalBytes: 16 << 20, path: file.path)
        file.store.keepRoom(on: volume, minFreeBytes: 0)
        var count = 0
        while count < 100, case .committed = commitLargeMessages(numbered: count) { count += 1 }
        #expect((30..<100).contains(count))
        #expect(file.store.perform(.commit(Commit(isProbe: true))) == .commitFailed(reason: "the disk is full"))

        try file.tidy(TidyOrder(expiryTime: 10))
        #expect(try file.rowCount() == 0)
        #expect(!volume.wasOverfilled)
        #expect(volume.fileByteCounts.database < 1 << 20 && volume.reserveBytes == RoomKeeper.baseReserveBytes)
        #expect(file.store.perform(.commit(Commit(isProbe: true))) == .committed([]))
    }

    @Test func anAmpleDiskIsMeasuredByEachTidyingAndNotByEachCommit() throws {
        let volume = SmallVolume(totalBytes: 8 << 30, path: file.path)
        file.store.keepRoom(on: volume, minFreeBytes: 0)
        volume.totalBytes = 20 << 20
        try file.append(.message("first"))
        #expect(file.store.gauge.room?.isShort == false)

        try file.tidy(TidyOrder(expiryTime: 0))
        #expect(file.store.gauge.room?.isShort == true)
    }

    @Test func aTopicIsDeletedAfterAnotherProgramHasTakenTheRestOfTheDisk() throws {
        let volume = SmallVolume(totalBytes: 1 << 30, path: file.path)
        file.store.keepRoom(on: volume, minFreeBytes: 0)
        // All of this is still in the log, and is more than the least reserve.
        for number in 0..<40 { _ = commitLargeMessages(numbered: number) }
        #expect(volume.fileByteCounts.database < 1 << 20)
        volume.totalBytes -= volume.freeBytes

        try file.append(.register(.deletion, stamp: 2))
        try file.tidy(TidyOrder(expiryTime: 0))
        #expect(try file.rowCount() == 1)
        #expect(!volume.wasOverfilled && volume.freeBytes > 12 << 20)
    }

    @Test(arguments: ["expiry", "deletion", "handover"]) func aStepOfRemovalIsBoundedInBytes(cause: String) throws {
        for number in 0..<10 { _ = commitLargeMessages(numbered: number) }
        if cause == "deletion" { try file.append(.register(.deletion, stamp: 2)) }
        let before = try #require(try file.rowCount())
        let order = TidyOrder(
            expiryTime: cause == "expiry" ? 10 : 0, dropping: cause == "handover" ? [file.partition] : [])
        #expect(try file.store.tidy(order).hasMore)
        #expect(try file.rowCount() == before - 35)
    }

    @Test func useIsCountedInStepsWhileRowsComeAndGo() throws {
        let drafts = (0..<2500).map { Draft.message("m\($0)", expiry: $0.isMultiple(of: 2) ? 5 : nil) }
        _ = try file.store.commit(Commit(batches: [file.batch(drafts)]))
        try file.reopen()
        #expect(try file.store.countUsage() && !file.store.gauge.isCounted)
        try file.tidy(TidyOrder(expiryTime: 10))
        try file.append(.message("during"))
        while try file.store.countUsage() {}
        try file.append(.message("after"), .message("other", in: Self.otherOwner))

        let kept = drafts.filter { $0.expiry == nil } + [.message("during"), .message("after")]
        #expect(file.store.gauge.usedBytes(of: .owner) == kept.map(StorageGauge.cost).reduce(0, +))
        #expect(try file.store.largestOwners(limit: 5).map(\.owner) == [.owner, Self.otherOwner])
    }

    @Test func useIsWholeBeforeAStoreServes() throws {
        let drafts = (0..<2500).map { Draft.message("m\($0)") }
        _ = try file.store.commit(Commit(batches: [file.batch(drafts)]))
        try file.reopen()
        file.store.countAllUsage()
        #expect(file.store.gauge.isCounted)
        #expect(file.store.gauge.usedBytes(of: .owner) == drafts.map(StorageGauge.cost).reduce(0, +))
    }

    @Test func theLogThatACrashHasLeftGivesItsRoomBackWhenTheFileIsOpened() throws {
        for number in 0..<10 { _ = commitLargeMessages(numbered: number) }
        let path = file.path + ".crashed"
        for part in ["", "-wal"] { try FileManager.default.copyItem(atPath: file.path + part, toPath: path + part) }
        let volume = SmallVolume(totalBytes: 0, path: path)
        #expect(volume.fileByteCounts.log > 2_000_000)
        let store = try RecordStore(path: path)
        #expect(volume.fileByteCounts.log < 500_000)
        #expect(try store.entryCount() == 100)
    }

    @Test func aFailedCommitCountsForNothing() throws {
        #expect(try !file.store.countUsage())
        var beyond = file.batch([.message("b")], origin: 2)
        beyond.after = 5
        _ = file.store.perform(.commit(Commit(batches: [file.batch([.message("a")]), beyond])))
        try file.append(.message("c"))
        #expect(file.store.gauge.usedBytes(of: .owner) == StorageGauge.cost(of: .message("c")))
    }

    /// Ten messages of 30 KB, which expire at the time 5.
    private func commitLargeMessages(numbered number: Int) -> StoreOutcome {
        let drafts = (0..<10).map { index in
            Draft(
                key: RecordKey(.message, .topic, "m\(number)-\(index)"), stamp: Stamp(time: 1), expiry: 5,
                value: [UInt8](repeating: 7, count: 30_000))
        }
        return file.store.perform(.commit(Commit(batches: [file.batch(drafts)])))
    }
}
