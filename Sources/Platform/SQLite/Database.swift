import CTocsinSQLite

/// One connection to a SQLite file. Calls block, and only one thread at a time may make them.
///
/// SQL that takes values is a literal. It is prepared once and found again by its address, so the source code bounds
/// the cache. A row closure may run any statement, including the one that called it.
package final class Database {
    package enum Mode: Sendable {
        case readWriteCreate, readOnly
    }

    private static let configuration = tocsin_sqlite_stop_counting_memory()

    private var connection: OpaquePointer?
    private var statements: [UnsafePointer<UInt8>: Statement] = [:]
    /// True while the body of `transaction` runs.
    package private(set) var isInTransaction = false
    /// The log's length after the latest commit. See `leaveCheckpointsToCaller`.
    package var logPageCount: Int?

    /// SQLite reads the file lazily, so a damaged one is reported by the first statement that needs it.
    package init(path: String, mode: Mode) throws(SQLiteError) {
        _ = Self.configuration
        let access =
            switch mode {
            case .readWriteCreate: SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE
            case .readOnly: SQLITE_OPEN_READONLY
            }
        var opened: OpaquePointer?
        guard sqlite3_open_v2(path, &opened, access | SQLITE_OPEN_NOMUTEX, nil) == SQLITE_OK else {
            defer { sqlite3_close_v2(opened) }
            let message = "\(String(cString: sqlite3_errmsg(opened))): \(path)"
            throw SQLiteError(extendedCode: sqlite3_extended_errcode(opened), message: message, sql: nil)
        }
        connection = opened
    }

    deinit {
        close()
    }

    /// Rolls back an open transaction. Later statements throw; closing again does nothing.
    package func close() {
        statements = [:]
        sqlite3_close_v2(connection)
        connection = nil
    }

    /// How many rows the latest INSERT, UPDATE or DELETE changed.
    package var changeCount: Int { connection.map { Int(sqlite3_changes64($0)) } ?? 0 }

    /// How many rows this connection has changed in all, those of virtual tables' own tables included.
    package var totalChangeCount: Int64 { connection.map(sqlite3_total_changes64) ?? 0 }

    package var lastInsertedRowID: Int64 { connection.map(sqlite3_last_insert_rowid) ?? 0 }

    /// Runs any number of statements, up to the first that fails, and discards their rows. Nothing is cached.
    package func execute(_ sql: String) throws(SQLiteError) {
        let connection = try usableConnection(for: sql)
        guard sqlite3_exec(connection, sql, nil, nil, nil) == SQLITE_OK else {
            throw SQLiteError(latestOn: connection, sql: sql)
        }
    }

    /// Runs one statement to its end and discards its rows.
    package func run(_ sql: StaticString, _ values: SQLValue...) throws(SQLiteError) {
        try statement(for: sql).run(values) { _ in true }
    }

    package func query<T>(_ sql: StaticString, _ values: SQLValue..., row: (Row) throws -> T) throws -> [T] {
        var results: [T] = []
        try visitRows(sql, values) {
            results.append(try row($0))
            return true
        }
        return results
    }

    /// Nil when there is no row.
    package func first<T>(_ sql: StaticString, _ values: SQLValue..., row: (Row) throws -> T) throws -> T? {
        var result: T?
        try visitRows(sql, values) {
            result = .some(try row($0))
            return false
        }
        return result
    }

    /// Visits rows until they end or `row` returns false.
    package func forEach(_ sql: StaticString, _ values: SQLValue..., row: (Row) throws -> Bool) throws {
        try visitRows(sql, values, row: row)
    }

    /// The steps by which SQLite would run a statement. See <https://www.sqlite.org/eqp.html>.
    package func plan(of sql: StaticString) throws(SQLiteError) -> [String] {
        let connection = try usableConnection(for: sql.description)
        var prepared: OpaquePointer?
        guard sqlite3_prepare_v2(connection, "EXPLAIN QUERY PLAN \(sql)", -1, &prepared, nil) == SQLITE_OK, let prepared
        else { throw SQLiteError(latestOn: connection, sql: sql.description) }
        defer { sqlite3_finalize(prepared) }

        var steps: [String] = []
        while sqlite3_step(prepared) == SQLITE_ROW { steps.append(Row(statement: prepared).text(3)) }
        return steps
    }

    /// Takes the write lock, runs `body` and commits. When this throws, the transaction has been rolled back.
    /// Transactions do not nest.
    package func transaction<T>(_ body: () throws -> T) throws -> T {
        try run("BEGIN IMMEDIATE")
        isInTransaction = true
        defer { isInTransaction = false }
        do {
            let result = try body()
            try run("COMMIT")
            return result
        } catch {
            rollBack()
            throw error
        }
    }

    private func rollBack() {
        guard let connection else { return }
        // This fails harmlessly when SQLite has rolled back by itself, so the state decides, not the result.
        sqlite3_exec(connection, "ROLLBACK", nil, nil, nil)
        // Writes that joined a transaction which nobody will commit would be lost in silence.
        if sqlite3_get_autocommit(connection) == 0 { close() }
    }

    private func visitRows(_ sql: StaticString, _ values: [SQLValue], row: (Row) throws -> Bool) throws {
        var failure: (any Error)?
        try statement(for: sql).run(values) {
            do {
                return try row($0)
            } catch {
                failure = error
                return false
            }
        }
        if let failure { throw failure }
    }

    private func statement(for sql: StaticString) throws(SQLiteError) -> Statement {
        let connection = try usableConnection(for: sql.description)
        let cached = statements[sql.utf8Start]
        if let cached, !cached.isRunning { return cached }
        let prepared = try Statement(sql, on: connection)
        if cached == nil { statements[sql.utf8Start] = prepared }
        return prepared
    }

    func usableConnection(for sql: @autoclosure () -> String) throws(SQLiteError) -> OpaquePointer {
        guard let connection else {
            throw SQLiteError(extendedCode: SQLITE_MISUSE, message: "the database is closed", sql: sql())
        }
        // Errors such as a full disk can end a transaction. If its body caught the error and went on, each later
        // statement would commit alone. See https://www.sqlite.org/lang_transaction.html, section 3.
        if isInTransaction, sqlite3_get_autocommit(connection) != 0 {
            let message = "an earlier error rolled the transaction back"
            throw SQLiteError(extendedCode: SQLITE_ABORT, message: message, sql: sql())
        }
        return connection
    }
}
