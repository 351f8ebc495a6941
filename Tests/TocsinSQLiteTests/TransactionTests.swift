import Testing
import TocsinSQLite

struct TransactionTests {
    private struct Stop: Error {}
    private let database: Database

    init() throws {
        database = try Database(path: ":memory:", mode: .readWriteCreate)
        try database.execute(
            """
            PRAGMA foreign_keys = ON;
            CREATE TABLE t (n INTEGER PRIMARY KEY, parent REFERENCES t DEFERRABLE INITIALLY DEFERRED, data);
            """)
    }

    private func insert(_ n: Int64, parent: SQLValue = .null, byteCount: Int = 0) throws {
        try database.run(
            "INSERT INTO t VALUES (?, ?, ?)", .integer(n), parent, .blob(Array(repeating: 1, count: byteCount)))
    }

    private func expectThatOnlyANewTransactionIsStored() throws {
        try database.transaction { try insert(9) }
        #expect(try database.query("SELECT n FROM t") { $0.integer(0) } == [9])
    }

    @Test func aBodyThatThrowsIsRolledBack() throws {
        #expect(throws: Stop.self) {
            try database.transaction {
                try insert(1)
                throw Stop()
            }
        }
        try expectThatOnlyANewTransactionIsStored()
    }

    @Test func aCommitThatFailsIsRolledBack() throws {
        let error = #expect(throws: SQLiteError.self) {
            try database.transaction { try insert(1, parent: .integer(5)) }
        }
        #expect(error?.sql == "COMMIT")
        try expectThatOnlyANewTransactionIsStored()
    }

    @Test func aFullDiskIsReportedAsSuch() throws {
        try database.execute("PRAGMA max_page_count = 8")
        let error = #expect(throws: SQLiteError.self) {
            try database.transaction {
                try insert(1)
                try insert(2, byteCount: 1 << 20)
            }
        }
        #expect(error?.isDiskFull == true)
        try expectThatOnlyANewTransactionIsStored()
    }

    @Test func nothingIsWrittenAfterSQLiteHasRolledBack() throws {
        #expect(throws: SQLiteError.self) {
            try database.transaction {
                try insert(1)
                try? database.run("INSERT OR ROLLBACK INTO t (n) VALUES (1)")
                try insert(2)
            }
        }
        try expectThatOnlyANewTransactionIsStored()
    }

    @Test func aRefusedInnerTransactionLeavesTheOuterOneWhole() throws {
        try database.transaction {
            try insert(1)
            #expect(throws: SQLiteError.self) { try database.transaction { try insert(2) } }
        }
        #expect(try database.query("SELECT n FROM t") { $0.integer(0) } == [1])
    }
}
