import TocsinHarness

/// Follows HTTP/1.1 messages on one connection without allocating. It reads only what tells where each ends.
struct HTTPReader {
    private enum State {
        case startLine
        case headers(length: Int?)
        case body(remaining: Int)
        case chunkSize
        case chunk(remaining: Int)
        case chunkEnd
        case trailers
        case complete
        case malformed
    }

    private static let contentLength = Array("content-length:".utf8)
    private static let transferEncoding = Array("transfer-encoding:".utf8)
    private static let connectionClose = Array("connection: close".utf8)

    /// The number in the first line: a reply's status, or the digits of a request's path.
    private(set) var number = 0
    private(set) var isLastOnConnection = false
    private var state = State.startLine
    private var lines = LineReader()

    /// Reads on from `index`, and returns true as soon as a message is complete. `body` also gets the `number`.
    mutating func read(_ bytes: Span<UInt8>, at index: inout Int, body: (Int, Span<UInt8>) -> Void)
        throws(ToolError) -> Bool
    {
        while index < bytes.count {
            switch state {
            case .body(let remaining), .chunk(let remaining):
                let count = min(remaining, bytes.count - index)
                body(number, bytes.extracting(index..<index + count))
                index += count
                if case .body = state {
                    state = count == remaining ? .complete : .body(remaining: remaining - count)
                } else {
                    state = count == remaining ? .chunkEnd : .chunk(remaining: remaining - count)
                }
            default:
                var number = number
                var isLast = isLastOnConnection
                let next = try lines.next(in: bytes, at: &index) { [state] in
                    Self.state(after: $0, in: state, number: &number, isLast: &isLast)
                }
                state = next ?? state
                self.number = number
                isLastOnConnection = isLast
            }
            if case .malformed = state { throw ToolError("the reply is not HTTP/1.1") }
            if case .complete = state {
                state = .startLine
                return true
            }
        }
        return false
    }

    private static func state(after line: Span<UInt8>, in state: State, number: inout Int, isLast: inout Bool) -> State
    {
        switch state {
        case .startLine:
            guard let space = line.firstIndex(of: UInt8(ascii: " "), from: 0), let found = line.number(from: space)
            else { return .malformed }
            number = found
            return .headers(length: 0)
        case .headers(let length):
            if line.isEmpty { return length.map { $0 == 0 ? .complete : .body(remaining: $0) } ?? .chunkSize }
            if line.matches(transferEncoding) { return .headers(length: nil) }
            if line.matches(connectionClose) { isLast = true }
            guard line.matches(contentLength) else { return state }
            return line.number(from: contentLength.count).map { .headers(length: $0) } ?? .malformed
        case .chunkSize:
            return line.number(from: 0, radix: 16).map { $0 == 0 ? .trailers : .chunk(remaining: $0) } ?? .malformed
        case .chunkEnd: return line.isEmpty ? .chunkSize : .malformed
        case .trailers: return line.isEmpty ? .complete : .trailers
        case .body, .chunk, .complete, .malformed: return state
        }
    }
}
