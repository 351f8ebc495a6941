import TocsinEventLoop

/// Received bytes that the parser has yet to use. It holds no memory while empty, and scans no byte twice.
struct InputBuffer {
    enum LineError: Error {
        case tooLong
        case bareLineBreak
    }

    private var storage: [UInt8] = []
    private var start = 0
    /// How many of the unread bytes have been searched for the terminator.
    private var scannedCount = 0

    var count: Int { storage.count - start }
    var unread: ArraySlice<UInt8> { storage[start...] }

    mutating func append(_ bytes: Span<UInt8>) {
        if start > count {
            storage.removeFirst(start)
            start = 0
        }
        storage.append(copying: bytes)
    }

    /// Removes and returns up to `limit` bytes.
    mutating func take(_ limit: Int) -> ArraySlice<UInt8> {
        let taken = unread.prefix(limit)
        start = taken.endIndex
        scannedCount = 0
        if count == 0 { self = InputBuffer() }
        return taken
    }

    /// The next line without its CRLF, or nil if it is incomplete. `limit` counts the CRLF.
    mutating func takeLine(limit: Int) throws(LineError) -> ArraySlice<UInt8>? {
        try scanToLineEnd(limit: limit) ? take(scannedCount).dropLast(2) : nil
    }

    /// The lines up to and including the first empty one that follows another, or nil if that has not arrived.
    mutating func takeBlock(limit: Int) throws(LineError) -> ArraySlice<UInt8>? {
        while try scanToLineEnd(limit: limit) {
            if scannedCount > 2, storage[start + scannedCount - 3] == .lineFeed { return take(scannedCount) }
        }
        return nil
    }

    /// Moves `scannedCount` past the next CRLF. Parsers disagree on a lone CR or LF, so either is an error.
    private mutating func scanToLineEnd(limit: Int) throws(LineError) -> Bool {
        let end = start + min(count, max(0, limit))
        var index = start + scannedCount
        let storage = storage
        let bytes = storage.span.extracting(first: end)
        var followsReturn = index > start && storage[index - 1] == .carriageReturn
        while index < end {
            if !followsReturn { index = bytes.end(from: index) { $0 > .carriageReturn } }
            guard index < end else { break }
            let byte = bytes[index]
            index += 1
            guard followsReturn == (byte == .lineFeed) else { throw .bareLineBreak }
            if followsReturn {
                scannedCount = index - start
                return true
            }
            followsReturn = byte == .carriageReturn
        }
        scannedCount = index - start
        guard count < limit else { throw .tooLong }
        return false
    }
}
