import TocsinReplication

/// How much one kind of removal may do in one step. It bounds the time for which a commit waits, and the room that the
/// step takes in the write-ahead log, where each freed page is written as zeros.
struct TidyBudget {
    static let usual = TidyBudget(rowCount: 200, byteCount: 1 << 20, returnedPageCount: 256, sparePageCount: 1024)
    /// For a disk that is nearly full.
    static let tight = TidyBudget(rowCount: 32, byteCount: 256 << 10, returnedPageCount: 128, sparePageCount: 0)

    private(set) var rowCount: Int
    private(set) var byteCount: Int
    /// The most free pages that the step returns to the file system.
    let returnedPageCount: Int64
    /// Free pages that are kept for reuse.
    let sparePageCount: Int64

    var isSpent: Bool { rowCount <= 0 || byteCount <= 0 }

    /// A row that has gone missing counts too.
    mutating func spend(on row: RecordRow?) {
        rowCount -= 1
        byteCount -= row?.record.byteCount ?? 0
    }
}
