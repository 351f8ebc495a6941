import FoundationEssentials
import Glibc
import TocsinSQLite

package struct DataFolderError: Error, CustomStringConvertible {
    package let description: String

    package init(_ description: String) { self.description = description }

    init(attempting what: String) { description = "cannot \(what): \(String(cString: strerror(errno)))" }
}

/// A node's files. Holding this object keeps every other Tocsin process out of the folder.
package final class DataFolder: Sendable, Volume {
    private static let greatestDefaultMinFreeBytes = 1 << 30

    package let path: String
    private let lock: Int32

    /// Creates the folder if need be, for its owner alone.
    package init(path: String) throws(DataFolderError) {
        self.path = path
        do {
            try FileManager.default.createDirectory(
                atPath: path, withIntermediateDirectories: true, attributes: [.posixPermissions: 0o700])
        } catch {
            throw DataFolderError(attempting: "create the data folder \(path)")
        }
        let descriptor = open("\(path)/lock", O_RDWR | O_CREAT | O_CLOEXEC, 0o600)
        guard descriptor >= 0 else { throw DataFolderError(attempting: "write in the data folder \(path)") }
        guard flock(descriptor, LOCK_EX | LOCK_NB) == 0 else {
            close(descriptor)
            throw DataFolderError(
                "the data folder \(path) is in use by another Tocsin process. Stop that one, or give another --data.")
        }
        lock = descriptor
    }

    deinit { close(lock) }

    package static func databasePath(in folder: String) -> String { "\(folder)/tocsin.db" }
    package var databasePath: String { Self.databasePath(in: path) }

    /// The lines of a small text file, or none if it does not exist.
    package func lines(of name: String) throws(DataFolderError) -> [String] {
        guard access("\(path)/\(name)", F_OK) == 0 else { return [] }
        guard let data = FileManager.default.contents(atPath: "\(path)/\(name)") else {
            throw DataFolderError(attempting: "read \(path)/\(name)")
        }
        return String(decoding: data, as: UTF8.self).split(whereSeparator: \.isWhitespace).map(String.init)
    }

    /// Replaces a small text file in one step, readable by its owner alone.
    package func save(_ lines: [String], as name: String) throws(DataFolderError) {
        let final = "\(path)/\(name)"
        let partial = "\(path)/\(name).partial"
        let bytes = Array(lines.map { $0 + "\n" }.joined().utf8)
        let file = open(partial, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0o600)
        defer { close(file) }
        guard file >= 0, write(file, bytes, bytes.count) == bytes.count, fsync(file) == 0, rename(partial, final) == 0
        else { throw DataFolderError(attempting: "write \(final)") }
    }

    package func remove(_ name: String) { unlink("\(path)/\(name)") }

    package var hasDatabase: Bool { access(databasePath, F_OK) == 0 }

    /// Makes an empty database. It gets its name only once it is set up, so a file of that name that is not set up has
    /// been damaged.
    package func createDatabase() throws {
        let staged = databasePath + ".new"
        // A log that has lost its database would be replayed into the new one.
        for leftover in [staged, staged + "-wal", databasePath + "-wal"] { unlink(leftover) }
        // SQLite would make the file readable by everyone.
        let file = open(staged, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0o600)
        guard file >= 0 else { throw DataFolderError(attempting: "create \(databasePath)") }
        close(file)
        let store = try RecordStore(path: staged)
        try store.log.checkpoint(.truncate)
        store.close()
        guard rename(staged, databasePath) == 0 else { throw DataFolderError(attempting: "create \(databasePath)") }
    }

    /// Moves the database out of the way under a name with the given suffix, and returns that name.
    package func setDatabaseAside(suffix: String) throws(DataFolderError) -> String {
        let aside = "\(databasePath).\(suffix)"
        // The log goes first: left behind, it would be replayed into the next database.
        for part in ["-wal", "-shm", ""] where rename(databasePath + part, aside + part) != 0 && errno != ENOENT {
            throw DataFolderError(attempting: "move \(databasePath + part) aside")
        }
        return aside
    }

    /// The space on the folder's file system, or nil if the file system does not report it.
    package var space: (freeBytes: Int, totalBytes: Int)? {
        var status = statvfs()
        guard statvfs(path, &status) == 0, status.f_blocks > 0 else { return nil }
        return (Int(clamping: status.f_bavail &* status.f_frsize), Int(clamping: status.f_blocks &* status.f_frsize))
    }

    /// The free space below which a node warns: what the operator has given, or else a tenth of the disk, up to 1 GiB.
    package func minFreeBytes(givenMegabytes: Int?) -> Int {
        givenMegabytes.map { $0 << 20 } ?? min((space?.totalBytes ?? 0) / 10, Self.greatestDefaultMinFreeBytes)
    }

    package var fileByteCounts: (database: Int, log: Int) {
        func byteCount(of file: String) -> Int {
            var status = stat()
            return stat(file, &status) == 0 ? status.st_size : 0
        }
        return (byteCount(of: databasePath), byteCount(of: databasePath + "-wal"))
    }

    /// The size of the database and its write-ahead log together.
    package var databaseByteCount: Int {
        let counts = fileByteCounts
        return counts.database + counts.log
    }

    @discardableResult
    package func resizeReserve(to byteCount: Int) -> Int {
        let file = open("\(path)/reserve", O_WRONLY | O_CREAT | O_CLOEXEC, 0o600)
        guard file >= 0 else { return 0 }
        defer { close(file) }
        if ftruncate(file, byteCount) == 0, byteCount == 0 || posix_fallocate(file, 0, byteCount) == 0 {
            return byteCount
        }
        var status = stat()
        return fstat(file, &status) == 0 ? Int(status.st_blocks) * 512 : 0
    }
}
