import CTocsinSQLite

/// A failed call to SQLite. It carries the statement's text, but not the values bound to it.
package struct SQLiteError: Error, Equatable, CustomStringConvertible {
    /// See <https://www.sqlite.org/rescode.html>.
    package let extendedCode: Int32
    package let message: String
    /// Nil when no statement was involved, as in opening a file.
    package let sql: String?

    /// The file is damaged, or is no database.
    package var isCorruption: Bool { primaryCode == SQLITE_CORRUPT || primaryCode == SQLITE_NOTADB }

    /// The pages are sound, and what a virtual table such as FTS5 keeps in them is not: `SQLITE_CORRUPT_VTAB`.
    package var isVirtualTableCorruption: Bool { extendedCode == SQLITE_CORRUPT | 1 << 8 }

    package var isNoDatabase: Bool { primaryCode == SQLITE_NOTADB }

    package var isBusy: Bool { primaryCode == SQLITE_BUSY }

    package var isDiskFull: Bool { primaryCode == SQLITE_FULL }

    package var description: String {
        "SQLite error \(extendedCode): \(message)" + (sql.map { ", in: \($0)" } ?? "")
    }

    private var primaryCode: Int32 { extendedCode & 0xFF }
}

extension SQLiteError {
    /// Must directly follow the failed call, since the connection remembers only its latest outcome.
    init(latestOn connection: OpaquePointer?, sql: String) {
        self.init(
            extendedCode: sqlite3_extended_errcode(connection), message: String(cString: sqlite3_errmsg(connection)),
            sql: sql)
    }
}
