/// Checks the frames that a client sends, reports those that need an answer, and discards its messages. It does no I/O.
///
/// The outcome does not depend on how the input is split. It holds at most one header or one control frame's payload.
/// After an error or a close it must not be used again.
struct WebSocketReader {
    enum Event: Equatable {
        case ping([UInt8])
        case close(code: UInt16?)
    }

    private struct Frame {
        let opcode: WebSocketFrame.Opcode
        let mask: UInt32
        var remainingByteCount: Int
    }

    private static let controlPayloadLimit = 125

    /// The frame whose payload is arriving.
    private var frame: Frame?
    /// The start of a header, or of a control frame's payload.
    private var held: [UInt8] = []
    /// The size so far of a message that has more frames to come.
    private var messageByteCount: Int?

    var heldByteCount: Int { held.count }

    /// Reads from `offset` up to the next event. Returns nil when the bytes have run out.
    mutating func next(in bytes: Span<UInt8>, at offset: inout Int, messageLimit: Int) throws(WebSocketClosure)
        -> Event?
    {
        while offset < bytes.count {
            if let frame {
                let count = min(frame.remainingByteCount, bytes.count - offset)
                if frame.opcode.isControl {
                    for index in offset..<offset + count {
                        let maskShift = 24 - 8 * (held.count % 4)
                        held.append(bytes[index] ^ UInt8(truncatingIfNeeded: frame.mask >> maskShift))
                    }
                }
                self.frame?.remainingByteCount -= count
                offset += count
            } else {
                held.append(bytes[offset])
                offset += 1
                frame = try takeHeader(messageLimit: messageLimit)
            }
            guard let finished = frame, finished.remainingByteCount == 0 else { continue }
            let payload = held
            frame = nil
            held = []
            if finished.opcode == .ping { return .ping(payload) }
            if finished.opcode == .close { return .close(code: try Self.closeCode(in: payload)) }
        }
        return nil
    }

    /// Returns nil while the header is incomplete.
    private mutating func takeHeader(messageLimit: Int) throws(WebSocketClosure) -> Frame? {
        guard held.count >= 2 else { return nil }
        guard let opcode = WebSocketFrame.Opcode(rawValue: held[0] & 0x7F) else {
            throw .protocolError("A frame has a reserved bit or an unknown opcode.")
        }
        guard held[1] & 0x80 != 0 else { throw .protocolError("A client must mask its frames.") }
        let isFinal = held[0] & 0x80 != 0
        let marker = held[1] & 0x7F
        let width = WebSocketFrame.lengthByteCount(after: marker)
        guard held.count == 2 + width + 4 else { return nil }

        let length = width == 0 ? UInt64(marker) : held[2..<2 + width].reduce(0) { $0 << 8 | UInt64($1) }
        guard width == 0 || length >= (width == 2 ? 126 : 0x1_0000), let count = Int(exactly: length) else {
            throw .protocolError("A frame's length is not in its shortest form, or is out of range.")
        }
        if !opcode.isControl {
            try admitData(opcode, byteCount: count, isFinal: isFinal, limit: messageLimit)
        } else if !isFinal || count > Self.controlPayloadLimit {
            throw .protocolError("A control frame must be whole, and of at most \(Self.controlPayloadLimit) bytes.")
        }
        let mask = held.suffix(4).reduce(UInt32(0)) { $0 << 8 | UInt32($1) }
        held = []
        return Frame(opcode: opcode, mask: mask, remainingByteCount: count)
    }

    private mutating func admitData(_ opcode: WebSocketFrame.Opcode, byteCount: Int, isFinal: Bool, limit: Int)
        throws(WebSocketClosure)
    {
        guard (opcode == .continuation) == (messageByteCount != nil) else {
            throw .protocolError("The frames of a message are out of order.")
        }
        let earlier = messageByteCount ?? 0
        guard byteCount <= limit - earlier else {
            throw WebSocketClosure(code: 1009, reason: "A message may have at most \(limit) bytes.")
        }
        messageByteCount = isFinal ? nil : earlier + byteCount
    }

    private static func closeCode(in payload: [UInt8]) throws(WebSocketClosure) -> UInt16? {
        guard !payload.isEmpty else { return nil }
        let code = payload.prefix(2).reduce(UInt16(0)) { $0 << 8 | UInt16($1) }
        switch code {
        case 1000...1003, 1007...1014, 3000...4999: break
        default: throw .protocolError("A close frame has a code that may not be sent.")
        }
        guard String(validating: payload.dropFirst(2), as: UTF8.self) != nil else {
            throw WebSocketClosure(code: 1007, reason: "A close frame's reason must be UTF-8.")
        }
        return code
    }
}
