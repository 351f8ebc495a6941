import CTocsinSQLite

/// Owns one prepared statement.
final class Statement {
    private let handle: OpaquePointer
    private let sql: StaticString
    private let parameterCount: Int
    private(set) var isRunning = false

    init(_ sql: StaticString, on connection: OpaquePointer) throws(SQLiteError) {
        var prepared: OpaquePointer?
        var rest = ""
        let code = sql.description.withCString { text in
            var tail: UnsafePointer<CChar>?
            defer { rest = tail.map { String(cString: $0) } ?? "" }
            return sqlite3_prepare_v3(connection, text, -1, UInt32(SQLITE_PREPARE_PERSISTENT), &prepared, &tail)
        }
        guard code == SQLITE_OK else { throw SQLiteError(latestOn: connection, sql: sql.description) }
        // SQLite would skip a second statement without a word.
        guard let prepared, rest.allSatisfy(\.isWhitespace) else {
            sqlite3_finalize(prepared)
            throw SQLiteError(extendedCode: SQLITE_MISUSE, message: "expected one statement", sql: sql.description)
        }
        handle = prepared
        self.sql = sql
        parameterCount = Int(sqlite3_bind_parameter_count(prepared))
    }

    deinit {
        sqlite3_finalize(handle)
    }

    /// Steps until the rows end or `row` returns false. Whatever happens, the statement is left reset and unbound.
    func run(_ values: [SQLValue], row: (Row) -> Bool) throws(SQLiteError) {
        guard values.count == parameterCount else {
            let message = "expected \(parameterCount) values but got \(values.count)"
            throw SQLiteError(extendedCode: SQLITE_RANGE, message: message, sql: sql.description)
        }
        isRunning = true
        defer {
            sqlite3_clear_bindings(handle)
            isRunning = false
        }
        guard bindAndStep(values, from: 0, row: row) == SQLITE_OK else {
            throw SQLiteError(latestOn: sqlite3_db_handle(handle), sql: sql.description)
        }
    }

    /// SQLite borrows each value's bytes instead of copying them. A pointer to them is valid only inside a closure,
    /// so the remaining values are bound, and the statement is run, from inside that closure.
    private func bindAndStep(_ values: [SQLValue], from index: Int, row: (Row) -> Bool) -> Int32 {
        guard index < values.count else { return step(row: row) }
        let position = Int32(index + 1)
        func proceed(after code: Int32) -> Int32 {
            code == SQLITE_OK ? bindAndStep(values, from: index + 1, row: row) : code
        }
        switch values[index] {
        case .null:
            return proceed(after: sqlite3_bind_null(handle, position))
        case .integer(let integer):
            return proceed(after: sqlite3_bind_int64(handle, position, integer))
        case .blob(let bytes):
            // An empty array may have no address, and a null pointer would bind NULL.
            if bytes.isEmpty { return proceed(after: sqlite3_bind_zeroblob(handle, position, 0)) }
            return bytes.withUnsafeBytes {
                proceed(after: sqlite3_bind_blob64(handle, position, $0.baseAddress, UInt64($0.count), nil))
            }
        case .text(let text):
            let count = UInt64(text.utf8.count)
            return text.withCString {
                proceed(after: sqlite3_bind_text64(handle, position, $0, count, nil, UInt8(SQLITE_UTF8)))
            }
        }
    }

    private func step(row: (Row) -> Bool) -> Int32 {
        var code = sqlite3_step(handle)
        while code == SQLITE_ROW, row(Row(statement: handle)) {
            code = sqlite3_step(handle)
        }
        // A write that is stopped early commits in the reset, which can therefore fail too.
        let resetCode = sqlite3_reset(handle)
        return code == SQLITE_ROW || code == SQLITE_DONE ? resetCode : code
    }
}
