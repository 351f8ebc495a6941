import Testing
import TocsinSQLite

struct StatementTests {
    private struct Stop: Error {}
    private let database: Database

    init() throws {
        database = try Database(path: ":memory:", mode: .readWriteCreate)
        try database.execute("CREATE TABLE t (n INTEGER PRIMARY KEY, v UNIQUE); INSERT INTO t (n) VALUES (1), (2), (3)")
    }

    @Test(arguments: ["", "short", "a\0b", String(repeating: "é🔔", count: 5000)])
    func valuesComeBackAsTheyWereBound(text: String) throws {
        let bytes = Array(text.utf8)
        let rows: [Void] = try database.query(
            "SELECT ?, ?, ?, ? FROM t", .text(text), .blob(bytes), .integer(.min), .null
        ) {
            #expect($0.text(0) == text)
            #expect($0.blob(1) == bytes)
            #expect(!$0.isNull(0) && !$0.isNull(1))
            #expect($0.optionalInteger(2) == .min)
            #expect($0.optionalInteger(3) == nil)
        }
        #expect(rows.count == 3)
    }

    @Test func writesReportTheirRows() throws {
        try database.run("INSERT INTO t (v) VALUES (?)", .text("x"))
        #expect(database.lastInsertedRowID == 4)
        try database.run("DELETE FROM t WHERE n > ?", .integer(1))
        #expect(database.changeCount == 3)
    }

    @Test func firstTellsNoRowFromARowThatMapsToNil() throws {
        let present: Int64?? = try database.first("SELECT v FROM t") { $0.optionalInteger(0) }
        #expect(present == .some(nil))
        #expect(try database.first("SELECT n FROM t WHERE n > 3") { $0.integer(0) } == nil)
    }

    @Test func aStatementIsResetHoweverItEnds() throws {
        let sql: StaticString = "SELECT n FROM t ORDER BY n"
        var seen: [Int64] = []
        try database.forEach(sql) {
            seen.append($0.integer(0))
            return seen.count < 2
        }
        #expect(seen == [1, 2])
        #expect(throws: Stop.self) { try database.query(sql) { _ in throw Stop() } }
        #expect(try database.first(sql) { $0.integer(0) } == 1)
        // A statement that was still running would lock the table.
        try database.execute("DROP TABLE t")
    }

    @Test func aRowClosureMayRunItsOwnStatement() throws {
        func chains(after n: Int64) throws -> Int {
            try database.query("SELECT n FROM t WHERE n > ?", .integer(n)) { 1 + (try chains(after: $0.integer(0))) }
                .reduce(0, +)
        }
        #expect(try chains(after: 0) == 7)
    }

    @Test func anErrorHasItsCodeAndSQLButNoValue() throws {
        let error = try #require(throws: SQLiteError.self) {
            try database.run("UPDATE t SET v = ?", .text("hunter2"))
        }
        #expect(error.extendedCode == 2067)
        #expect(error.description == "SQLite error 2067: UNIQUE constraint failed: t.v, in: UPDATE t SET v = ?")
    }

    @Test func misuseIsAnError() {
        #expect(throws: SQLiteError.self) { try database.run("SELECT ?, ?", .null) }
        #expect(throws: SQLiteError.self) { try database.run("SELECT 1", .null) }
        #expect(throws: SQLiteError.self) { try database.run("SELECT 1; SELECT 2") }
        #expect(throws: SQLiteError.self) { try database.run("") }
        #expect(throws: SQLiteError.self) { try database.run("SELEC 1") }
    }

    @Test func closingIsSafeEvenFromARowClosure() throws {
        _ = try database.first("SELECT n FROM t") { _ in database.close() }
        database.close()
        #expect(throws: SQLiteError.self) { try database.run("SELECT 1") }
    }
}
