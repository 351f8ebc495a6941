import Foundation
import TocsinSQLite
import TocsinZlib

/// Points that wait to be sent. They are sealed into batches, so that a batch which is sent again has the same bytes,
/// and Tocsin counts it once.
final class ReportStore {
    struct Batch {
        let id: Int64
        let pointCount: Int
        let gzip: [UInt8]
    }

    static let format = LocalFile.Format(
        application: 0x546F_6352,
        schema: """
            CREATE TABLE lines (line BLOB NOT NULL);
            CREATE TABLE batches (id INTEGER PRIMARY KEY AUTOINCREMENT, points INTEGER NOT NULL, gzip BLOB NOT NULL);
            """)

    private let file: LocalFile
    private var database: Database { file.database }

    init(at location: URL?) throws(TocsinError) {
        file = try LocalFile(at: location, format: Self.format)
        // A point is not worth waiting for the disk. It still outlives a crash of the app.
        try file.read { try database.execute("PRAGMA synchronous = NORMAL") }
    }

    var pointCount: Int {
        get throws {
            try database.first("SELECT (SELECT count(*) FROM lines) + total(points) FROM batches") {
                Int($0.integer(0))
            } ?? 0
        }
    }

    /// Returns how many points are not yet in a batch.
    func add(_ line: String) throws -> Int {
        try database.run("INSERT INTO lines VALUES (?)", .blob(Array(line.utf8)))
        // Lines are only ever deleted all together, after which their ids start again.
        return Int(database.lastInsertedRowID)
    }

    /// Returns how many of the oldest points were dropped to stay within `byteLimit`.
    func seal(byteLimit: Int) throws -> Int {
        try file.write {
            let lines = try database.query("SELECT line FROM lines ORDER BY rowid") { $0.blob(0) }
            guard !lines.isEmpty, let gzip = Gzip.deflate(Array(lines.joined())) else { return 0 }
            try database.run("DELETE FROM lines")
            try database.run(
                "INSERT INTO batches (points, gzip) VALUES (?, ?)", .integer(Int64(lines.count)), .blob(gzip))
            return try database.query(
                """
                DELETE FROM batches WHERE id IN (
                    SELECT id FROM (SELECT id, sum(length(gzip)) OVER (ORDER BY id DESC) AS size FROM batches)
                    WHERE size > ?)
                RETURNING points
                """, .integer(Int64(byteLimit))
            ) { Int($0.integer(0)) }.reduce(0, +)
        }
    }

    func oldestBatch() throws -> Batch? {
        try database.first("SELECT id, points, gzip FROM batches ORDER BY id LIMIT 1") {
            Batch(id: $0.integer(0), pointCount: Int($0.integer(1)), gzip: $0.blob(2))
        }
    }

    func remove(_ batch: Batch) throws { try database.run("DELETE FROM batches WHERE id = ?", .integer(batch.id)) }
}
