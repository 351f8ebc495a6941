import TocsinSQLite

/// How many pages the write-ahead log takes before a checkpoint copies them into the database. Every commit waits for
/// that, and the wait grows with the length.
package enum LogLength: Int, Sendable {
    case short = 400
    /// For a flood of messages, which changes the same pages over and over. Each is then copied less often.
    case long = 4000
}

extension RecordStore {
    package func setLogLength(_ length: LogLength) throws {
        try database.execute("PRAGMA wal_autocheckpoint = \(length.rawValue)")
    }
}
