import Glibc
import TocsinReplication
import TocsinSQLite

/// The next part of a partition's records, for somebody who has those up to some heads.
package struct PartitionExport: Sendable {
    package let batches: [Batch]
    /// The partition's heads at the same instant. A reader who has reached them holds one consistent state.
    package let heads: Heads
}

extension PartitionExport: WireCodable {
    package init(from reader: inout ByteReader) throws(WireError) {
        self.init(batches: try reader.read(), heads: try reader.read())
    }

    package func write(to writer: inout ByteWriter) {
        writer.write(batches)
        writer.write(heads)
    }
}

extension RecordStore {
    package func export(_ partition: Partition, after known: Heads) throws -> PartitionExport {
        try withIndexes {
            let heads = memory.heads[partition] ?? Heads()
            let positions = heads.dots.map { LanePosition(Lane(partition, $0.origin), known[$0.origin]) }
            return PartitionExport(batches: try batches(after: positions), heads: heads)
        }
    }
}

/// A backup is a database in the node's own format, in a single file. That of a cluster holds every partition.
///
/// Each is made under another name and renamed when it is whole, so a file that exists is never half a backup.
package enum Backup {
    package struct Summary: Sendable {
        package let shardCount: Int
        package let entryCount: Int
        package let members: [NodeName]
    }

    /// Copies one consistent state of a node's database. The node may be running, and is not held up.
    package static func save(nodeIn folder: String, to path: String) async throws -> Summary {
        let source = try openForReading(DataFolder.databasePath(in: folder))
        return try await create(path) { try source.copy(to: $0) }
    }

    /// Builds a backup from exports. `read` is given a partition, and the heads that the backup has reached in it.
    package static func save(
        clusterTo path: String, reading read: (Partition, Heads) async throws -> PartitionExport
    ) async throws -> Summary {
        try await create(path) { database in
            let store = try RecordStore(database, path: path)
            // The directory comes last, so that every topic in the backup has its owner.
            for partition in Partition.all { try await copy(partition, into: store, reading: read) }
            _ = try store.commit(Commit(nowWhole: Partition.all))
        }
    }

    /// Puts a backup in place of a stopped node's database, which is kept under the name that is returned.
    package static func restore(_ path: String, into folder: DataFolder, suffix: String) async throws
        -> (summary: Summary, formerDatabase: String?)
    {
        let source = try openForReading(path)
        let verdict = try source.first("PRAGMA quick_check(1)") { $0.text(0) }
        guard verdict == "ok" else { throw DataFolderError("\(path) is damaged: \(verdict ?? "it cannot be checked")") }
        let staged = folder.databasePath + ".restoring"
        unlink(staged)
        let summary = try await create(staged) { try source.copy(to: $0) }
        let hadDatabase = access(folder.databasePath, F_OK) == 0
        let aside = try folder.setDatabaseAside(suffix: suffix)
        guard rename(staged, folder.databasePath) == 0 else { throw DataFolderError(attempting: "rename \(staged)") }
        return (summary, hadDatabase ? aside : nil)
    }

    /// A partition may be written faster than it is read. Copying then stops this many reads after it has reached the
    /// heads of the first read, so the copy is at least as new as the start of the backup.
    private static let extraReadLimit = 100

    private static func copy(
        _ partition: Partition, into store: RecordStore,
        reading read: (Partition, Heads) async throws -> PartitionExport
    ) async throws {
        var reached = Heads()
        var first: Heads?
        var extraReads = 0
        while extraReads < extraReadLimit {
            let export = try await read(partition, reached)
            if !export.batches.isEmpty { _ = try store.commit(Commit(batches: export.batches)) }
            for batch in export.batches { reached.advance(to: Dot(batch.lane.origin, batch.through)) }
            if reached.covers(export.heads) { return }
            let target = first ?? export.heads
            first = target
            if export.batches.isEmpty || reached.covers(target) { extraReads += 1 }
        }
    }

    private static func openForReading(_ path: String) throws -> Database {
        guard access(path, R_OK) == 0 else { throw DataFolderError(attempting: "read \(path)") }
        let database = try Database(path: path, mode: .readOnly)
        do {
            try database.execute("PRAGMA busy_timeout = 5000")
            guard try Schema.check(database, path: path) else { throw StoreError.foreignFile(path: path) }
        } catch let error as SQLiteError where error.isCorruption {
            throw DataFolderError("\(path) is damaged, or is no Tocsin database: \(error.message)")
        }
        return database
    }

    private static func create(_ path: String, filling fill: (Database) async throws -> Void) async throws -> Summary {
        guard access(path, F_OK) != 0 else { throw DataFolderError("\(path) exists. Give a new name, or remove it.") }
        let partial = "\(path).partial-\(getpid())"
        let file = open(partial, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0o600)
        guard file >= 0 else { throw DataFolderError(attempting: "create \(path)") }
        close(file)
        defer { for part in ["", "-wal", "-shm", "-journal"] { unlink(partial + part) } }
        let database = try Database(path: partial, mode: .readWriteCreate)
        try await fill(database)
        let store = try RecordStore(database, path: path)
        let contents = try store.contents()
        let summary = Summary(
            shardCount: Partition.shards.count(where: contents.whole.contains), entryCount: try store.entryCount(),
            members: Roster(contents.registers).names)
        // This folds the log into the file and flushes it.
        try database.execute("PRAGMA journal_mode = DELETE")
        database.close()
        guard rename(partial, path) == 0 else { throw DataFolderError(attempting: "create \(path)") }
        return summary
    }
}
