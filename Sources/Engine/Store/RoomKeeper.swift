import TocsinReplication
import TocsinSQLite

/// The file system that a store is on.
package protocol Volume {
    /// Nil if the file system does not report it.
    var space: (freeBytes: Int, totalBytes: Int)? { get }
    /// The sizes of the database's file and of its write-ahead log.
    var fileByteCounts: (database: Int, log: Int) { get }
    /// Keeps this many bytes from other programs, or as many as it can, and returns how many it holds.
    func resizeReserve(to byteCount: Int) -> Int
}

/// Sees to it that a store can always remove records, which takes room before it gives any.
///
/// A removal goes through the write-ahead log, and the log can be reused only once the database's file has taken in all
/// that is there. So the reserve covers what that file has yet to grow by, and more. When other programs have taken the
/// rest of the disk, each transaction borrows what it needs from the reserve.
final class RoomKeeper {
    static let baseReserveBytes = 8 << 20
    /// With less free space, the log is emptied after each transaction, and tidying takes small steps.
    static let tightBytes = 64 << 20
    /// No commit may use this last room, which is enough for a small step of tidying.
    static let floorBytes = 2 << 20
    static let leastMarginBytes = 32 << 20
    /// A tight disk gets the space of a log that is longer than this.
    private static let keptLogBytes = 2 << 20
    private static let reserveStepBytes = 2 << 20
    /// What any transaction may need besides the bytes of its records.
    private static let workingBytes = 512 << 10

    /// With this much room beyond the margin, the disk is measured only at every `measuringInterval`th commit. The commits
    /// between cannot use it up, since each is limited in size, and tidying measures every second.
    private static let ampleBytes = 2 << 30
    private static let measuringInterval = 32

    /// SQLite has found the disk full since the last commit, whatever the file system reports.
    var wasFull = false
    private(set) var isTight = false

    private let database: Database
    private let log: WriteAheadLog
    private let volume: any Volume
    private let marginBytes: Int
    private var roomBytes = Int.max
    private var reserveBytes: Int
    private var wantedReserveBytes = baseReserveBytes
    /// What the database has yet to take in from its log, and what indexing would add.
    private var owedBytes = 0
    /// What the last commit that was refused would have taken.
    private var refusedBytes = 0
    private var unmeasuredCommitCount = 0

    init(database: Database, log: WriteAheadLog, volume: any Volume, minFreeBytes: Int) {
        self.log = log
        self.database = database
        self.volume = volume
        marginBytes = max(minFreeBytes / 4, Self.leastMarginBytes)
        reserveBytes = volume.resizeReserve(to: 0)
    }

    /// Throws unless a commit would leave the floor alone. A probe also needs room for what was refused before it, so
    /// that a node does not fail and recover by turns.
    func admit(_ commit: Commit) throws(DataFolderError) {
        // Each byte is written to the log and then to the database.
        let neededBytes = 2 * (commit.batches + commit.repairs).reduce(0) { $0 + $1.byteCount }
        let slackBytes = commit.isProbe ? min(refusedBytes + (1 << 20), Self.baseReserveBytes / 2) : 0
        guard roomBytes >= Self.floorBytes + neededBytes + slackBytes else {
            if !commit.isProbe { refusedBytes = neededBytes }
            throw DataFolderError("the disk is full")
        }
        if isTight { prepare(toWrite: neededBytes) }
    }

    /// Counts a commit, and returns whether it can do without `prepare` and `review`, which cost a dozen system calls.
    func mayGoUnmeasured() -> Bool {
        unmeasuredCommitCount += 1
        return !isTight && !wasFull && roomBytes - marginBytes > Self.ampleBytes
            && unmeasuredCommitCount < Self.measuringInterval
    }

    /// Call it before each transaction.
    func prepare(toWrite byteCount: Int = 0) {
        guard let freeBytes = volume.space?.freeBytes else { return }
        let wasTight = isTight
        isTight = wasFull || freeBytes < Self.tightBytes
        // No more is lent than is needed, since another program may take it meanwhile.
        let lentBytes =
            wasFull ? reserveBytes : min(owedBytes + byteCount + Self.workingBytes - freeBytes, reserveBytes)
        if lentBytes > 0 { reserveBytes = volume.resizeReserve(to: (reserveBytes - lentBytes) / 4096 * 4096) }
        if isTight, !wasTight { emptyLog() }
    }

    /// Call it after each transaction, whether or not that succeeded. Returns nil if the room cannot be measured.
    func review(unindexedCount: Int) -> DiskRoom? {
        unmeasuredCommitCount = 0
        if isTight { emptyLog() }
        guard let freeBytes = volume.space?.freeBytes, let pages = try? pages() else { return nil }
        let availableBytes = freeBytes + reserveBytes
        let growthBytes = pages.count * pages.size - volume.fileByteCounts.database
        roomBytes = max(availableBytes + pages.freeCount * pages.size - max(growthBytes, 0), 0)

        // Indexing a row may put a page of its own into the log, and tidying begins with that.
        owedBytes = max(growthBytes, 0) + min(unindexedCount, pages.count) * pages.size
        let neededBytes = Self.baseReserveBytes + owedBytes / Self.reserveStepBytes * Self.reserveStepBytes
        wantedReserveBytes = isTight ? neededBytes : max(wantedReserveBytes, neededBytes)
        let target = min(wantedReserveBytes, availableBytes)
        if target != reserveBytes { reserveBytes = volume.resizeReserve(to: target) }
        return DiskRoom(bytes: roomBytes, marginBytes: marginBytes)
    }

    /// A failure leaves the log as it was, and the next transaction tries again.
    private func emptyLog() {
        _ = try? log.checkpoint(volume.fileByteCounts.log > Self.keptLogBytes ? .truncate : .copy)
    }

    private func pages() throws -> (count: Int, freeCount: Int, size: Int) {
        func number(_ sql: StaticString) throws -> Int { try database.first(sql) { Int($0.integer(0)) } ?? 0 }
        return (try number("PRAGMA page_count"), try number("PRAGMA freelist_count"), try number("PRAGMA page_size"))
    }
}
