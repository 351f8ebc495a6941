import CTocsinSQLite

extension Database {
    /// Replaces everything in `destination` with one consistent state of this database, even while another connection
    /// writes to its file. When this throws, the destination is as it was. See <https://www.sqlite.org/backup.html>.
    package func copy(to destination: Database) throws(SQLiteError) {
        let source = try usableConnection(for: "backup")
        let target = try destination.usableConnection(for: "backup")
        guard let backup = sqlite3_backup_init(target, "main", source, "main") else {
            throw SQLiteError(latestOn: target, sql: "backup")
        }
        // All pages go in one step, since a write between two steps would start the copy again.
        let stepCode = sqlite3_backup_step(backup, -1)
        let finishCode = sqlite3_backup_finish(backup)
        let code = stepCode == SQLITE_DONE ? finishCode : stepCode
        guard code == SQLITE_OK else {
            throw SQLiteError(extendedCode: code, message: String(cString: sqlite3_errstr(code)), sql: "backup")
        }
    }
}
