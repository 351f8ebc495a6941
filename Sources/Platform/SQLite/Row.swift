import CTocsinSQLite

/// The current row of a query, whose columns count from 0. Valid only inside the closure that receives it.
package struct Row {
    let statement: OpaquePointer

    /// NULL reads as 0.
    package func integer(_ column: Int) -> Int64 {
        sqlite3_column_int64(statement, Int32(column))
    }

    package func optionalInteger(_ column: Int) -> Int64? {
        isNull(column) ? nil : integer(column)
    }

    /// NULL reads as no bytes; `isNull` tells it from an empty blob.
    package func blob(_ column: Int) -> [UInt8] {
        Array(bytes(column))
    }

    /// NULL reads as the empty string, and invalid UTF-8 is repaired.
    package func text(_ column: Int) -> String {
        String(decoding: bytes(column), as: UTF8.self)
    }

    package func isNull(_ column: Int) -> Bool {
        sqlite3_column_type(statement, Int32(column)) == SQLITE_NULL
    }

    private func bytes(_ column: Int) -> UnsafeRawBufferPointer {
        // The pointer comes first, because fetching it may convert the value and so change its length.
        let start = sqlite3_column_blob(statement, Int32(column))
        let count = start == nil ? 0 : sqlite3_column_bytes(statement, Int32(column))
        return UnsafeRawBufferPointer(start: start, count: Int(count))
    }
}
