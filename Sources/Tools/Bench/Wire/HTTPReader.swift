import TocsinHarness

/// Follows HTTP/1.1 messages on one connection without allocating. It reads only what tells where each ends.
struct HTTPReader {
    /// What tells where a body ends.
    private enum Framing {
        case length(Int)
        case chunks
        case close
    }

    private enum State {
        case startLine
        case headers(Framing)
        case body(remaining: Int)
        case bodyUntilClose
        case chunkSize
        case chunk(remaining: Int)
        case chunkEnd
        case trailers
        case complete
        case malformed
    }

    private static let success = Array("http/1.1 200".utf8)
    private static let contentLength = Array("content-length:".utf8)
    private static let transferEncoding = Array("transfer-encoding:".utf8)
    private static let connectionClose = Array("connection: close".utf8)

    /// The number in the first line: a reply's status, or the digits of a request's path.
    private(set) var number = 0
    private(set) var isLastOnConnection = false
    private var state = State.startLine
    private var lines = LineReader()

    /// Whether a reply's head is complete, and all that follows on the connection is its body.
    var isBodyEndless: Bool { if case .bodyUntilClose = state { true } else { false } }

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
            case .bodyUntilClose:
                body(number, bytes.extracting(index..<bytes.count))
                index = bytes.count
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
            return .headers(line.matches(success) ? .close : .length(0))
        case .headers(let framing):
            if line.isEmpty { return firstState(ofBodyWith: framing) }
            if line.matches(transferEncoding) { return .headers(.chunks) }
            if line.matches(connectionClose) { isLast = true }
            guard line.matches(contentLength) else { return state }
            return line.number(from: contentLength.count).map { .headers(.length($0)) } ?? .malformed
        case .chunkSize:
            return line.number(from: 0, radix: 16).map { $0 == 0 ? .trailers : .chunk(remaining: $0) } ?? .malformed
        case .chunkEnd: return line.isEmpty ? .chunkSize : .malformed
        case .trailers: return line.isEmpty ? .complete : .trailers
        case .body, .bodyUntilClose, .chunk, .complete, .malformed: return state
        }
    }

    private static func firstState(ofBodyWith framing: Framing) -> State {
        switch framing {
        case .length(let count): count == 0 ? .complete : .body(remaining: count)
        case .chunks: .chunkSize
        case .close: .bodyUntilClose
        }
    }
}
