import Foundation
import TocsinSQLite

/// A SQLite file that only its owner can read, and that several processes may use at once.
final class LocalFile {
    struct Format {
        /// Tells the file from other programs'.
        let application: Int64
        /// Makes version 1 of an empty file.
        let schema: String
        /// Each makes the next version of the one before. A new file goes through them all.
        var migrations: [String] = []

        var version: Int64 { Int64(migrations.count) + 1 }
    }

    /// How long another process's transaction is waited for.
    private static let lockTimeout = Duration.seconds(10)

    let database: Database
    private let name: String

    /// Without a location it is kept in memory. An older file is migrated, and a newer one is refused untouched.
    ///
    /// `isExclusive` is for reading on a full disk. It locks other processes out, and so needs no room for an index to
    /// share with them, and it leaves an older file at its version.
    init(at location: URL?, format: Format, isExclusive: Bool = false) throws(TocsinError) {
        name = location?.path ?? ":memory:"
        do {
            if let location { try Self.create(location) }
            database = try Database(path: name, mode: .readWriteCreate)
        } catch {
            let cause = error is SQLiteError ? "\(error)" : error.localizedDescription
            throw TocsinError(.storage, "Cannot open \(name): \(cause)")
        }
        try read {
            try database.execute("PRAGMA busy_timeout = \(Self.lockTimeout.components.seconds * 1000)")
            if isExclusive { try database.execute("PRAGMA locking_mode = EXCLUSIVE") }
            let version = try storedVersion(of: format)
            try useWriteAheadLog()
            try database.execute("PRAGMA synchronous = FULL; PRAGMA journal_size_limit = \(8 << 20)")
            guard version == 0 || version < format.version && !isExclusive else { return }
            try database.transaction { try migrate(to: format) }
        }
    }

    /// Gives SQLite's errors as `TocsinError`.
    func read<Value>(_ body: () throws -> Value) throws(TocsinError) -> Value {
        do {
            return try body()
        } catch let error as TocsinError {
            throw error
        } catch let error as SQLiteError {
            let advice = error.isCorruption ? " Move the file away to start afresh." : ""
            throw TocsinError(.storage, "Cannot use \(name): \(error.message).\(advice)")
        } catch {
            throw TocsinError(.storage, "\(name) is damaged: \(error)")
        }
    }

    /// All of it is on the disk when this returns, and none of it when this throws.
    func write<Value>(_ body: () throws -> Value) throws(TocsinError) -> Value {
        try read { try database.transaction(body) }
    }

    private static func create(_ location: URL) throws {
        try FileManager.default.createDirectory(
            at: location.deletingLastPathComponent(), withIntermediateDirectories: true,
            attributes: [.posixPermissions: 0o700])
        // It fails for a file that exists. That one must not be opened here: closing it would drop SQLite's locks.
        let descriptor = open(location.path, O_CREAT | O_EXCL | O_WRONLY, 0o600)
        if descriptor >= 0 { close(descriptor) }
    }

    private func migrate(to format: Format) throws {
        // Another process may have done it while this one waited for the lock.
        let version = try storedVersion(of: format)
        for step in ([format.schema] + format.migrations).dropFirst(Int(version)) { try database.execute(step) }
        try database.execute("PRAGMA application_id = \(format.application); PRAGMA user_version = \(format.version)")
    }

    /// Returns 0 for a file that is yet to be given its tables.
    private func storedVersion(of format: Format) throws -> Int64 {
        let found = try database.first(
            """
            SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)
            FROM pragma_application_id, pragma_user_version
            """
        ) { (application: $0.integer(0), version: $0.integer(1), tableCount: $0.integer(2)) }
        guard let found, found != (0, 0, 0) else { return 0 }
        guard found.application == format.application else {
            throw TocsinError(.storage, "\(name) belongs to another program, and was left as it is.")
        }
        guard (1...format.version).contains(found.version) else {
            throw TocsinError(
                .storage,
                "\(name) has format \(found.version), and this release reads format \(format.version). Upgrade.")
        }
        return found.version
    }

    /// When two processes switch a new file at once, SQLite fails one of them without waiting.
    private func useWriteAheadLog() throws {
        let deadline = ContinuousClock.now + Self.lockTimeout
        while true {
            do {
                return try database.execute("PRAGMA journal_mode = WAL")
            } catch {
                guard error.isBusy, ContinuousClock.now < deadline else { throw error }
                Thread.sleep(forTimeInterval: .random(in: 0.001...0.02))
            }
        }
    }
}

extension SQLValue {
    static func flag(_ isSet: Bool) -> SQLValue { .integer(isSet ? 1 : 0) }
    static func optional(_ text: String?) -> SQLValue { text.map(SQLValue.text) ?? .null }
}
