/// The frames that a server sends (RFC 6455). They are not masked, so one can be written to many sockets.
package enum WebSocketFrame {
    enum Opcode: UInt8 {
        case continuation = 0
        case text = 1
        case binary = 2
        case close = 8
        case ping = 9
        case pong = 10

        var isControl: Bool { rawValue >= 8 }
    }

    package static let ping = frame(.ping, [])

    /// A whole message. `payload` must be UTF-8.
    package static func text(_ payload: [UInt8]) -> [UInt8] { frame(.text, payload) }

    /// What goes before the payload of a whole message, for one that is written in pieces.
    package static func textHeader(payloadByteCount: Int) -> [UInt8] { header(.text, count: payloadByteCount) }

    static func pong(_ payload: [UInt8]) -> [UInt8] { frame(.pong, payload) }

    static func close(_ closure: WebSocketClosure) -> [UInt8] {
        frame(.close, [UInt8(closure.code >> 8), UInt8(closure.code & 0xFF)] + closure.reason.utf8)
    }

    /// How many bytes of length follow a header's seven-bit length marker.
    static func lengthByteCount(after marker: UInt8) -> Int {
        switch marker {
        case 126: 2
        case 127: 8
        default: 0
        }
    }

    private static func frame(_ opcode: Opcode, _ payload: [UInt8]) -> [UInt8] {
        header(opcode, count: payload.count) + payload
    }

    private static func header(_ opcode: Opcode, count: Int) -> [UInt8] {
        // A short length is its own marker. The markers 126 and 127 announce a length of two or eight bytes.
        let marker: UInt8 =
            switch count {
            case ..<126: UInt8(count)
            case ...0xFFFF: 126
            default: 127
            }
        let width = lengthByteCount(after: marker)
        var bytes: [UInt8] = []
        bytes.reserveCapacity(2 + width)
        bytes.append(0x80 | opcode.rawValue)
        bytes.append(marker)
        for index in (0..<width).reversed() { bytes.append(UInt8(truncatingIfNeeded: count >> (8 * index))) }
        return bytes
    }
}

/// Why a WebSocket ends.
struct WebSocketClosure: Error, Equatable {
    static let normal = Self(code: 1000)
    static let goingAway = Self(code: 1001, reason: "The server is stopping.")

    let code: UInt16
    /// At most 123 bytes.
    var reason = ""

    static func protocolError(_ reason: String) -> Self { Self(code: 1002, reason: reason) }
}
