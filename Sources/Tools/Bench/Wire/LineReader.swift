import TocsinEventLoop
import TocsinHarness

/// Cuts lines out of a stream of bytes, and copies only one that spans two reads.
struct LineReader {
    private static let lineByteLimit = 64 * 1_024

    private var partial: [UInt8] = []

    /// Moves `index` past the next line and passes that on without its ending. Nil when the bytes run out first.
    mutating func next<Value>(in bytes: Span<UInt8>, at index: inout Int, _ read: (Span<UInt8>) -> Value)
        throws(ToolError) -> Value?
    {
        let start = index
        guard let end = bytes.firstIndex(of: UInt8(ascii: "\n"), from: start) else {
            partial.append(copying: bytes.extracting(start..<bytes.count))
            index = bytes.count
            guard partial.count <= Self.lineByteLimit else { throw ToolError("a line of the reply never ends") }
            return nil
        }
        index = end + 1
        guard !partial.isEmpty else { return read(bytes.extracting(start..<max(start, end - 1))) }
        partial.append(copying: bytes.extracting(start..<end))
        let line = Array(partial.dropLast())
        partial = []
        return read(line.span)
    }
}
