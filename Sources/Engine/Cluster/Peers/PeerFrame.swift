import TocsinReplication

/// What travels on a peer link: a 4-byte big-endian length, a type byte and the content.
package enum PeerFrame: Equatable, Sendable {
    /// The first frame in each direction. The node that dialled speaks first.
    case hello(Hello)
    /// Sent before closing a link that cannot be used.
    case refusal(Refusal)
    case call(id: Int64, code: UInt8, content: [UInt8])
    case reply(id: Int64, Result<[UInt8], ClusterError>)
    case message(PeerMessage)

    static let headerByteCount = 4
    /// One frame may carry all the records of a commit, so this exceeds the largest commit.
    static let byteLimit = 48 << 20

    /// Nil for a type that this version does not know, which the receiver skips.
    package init?(payload: [UInt8]) throws(WireError) {
        var reader = ByteReader(payload)
        switch try reader.byte() {
        case 0x01: self = .hello(try reader.read())
        case 0x02: self = .refusal(Refusal(rawValue: try reader.byte()) ?? .incompatible)
        case 0x03: self = .call(id: try reader.number(), code: try reader.byte(), content: try reader.blob())
        case 0x04: self = .reply(id: try reader.number(), .success(try reader.blob()))
        case 0x05: self = .reply(id: try reader.number(), .failure(try reader.read()))
        case let type:
            guard let message = try PeerMessage(type: type, from: &reader) else { return nil }
            self = .message(message)
        }
    }

    /// The whole frame, beginning with its length.
    var bytes: [UInt8] {
        var writer = ByteWriter()
        switch self {
        case .hello(let hello):
            writer.write(byte: 0x01)
            writer.write(hello)
        case .refusal(let refusal):
            writer.write(byte: 0x02)
            writer.write(byte: refusal.rawValue)
        case .call(let id, let code, let content):
            writer.write(byte: 0x03)
            writer.write(number: id)
            writer.write(byte: code)
            writer.write(blob: content)
        case .reply(let id, .success(let content)):
            writer.write(byte: 0x04)
            writer.write(number: id)
            writer.write(blob: content)
        case .reply(let id, .failure(let error)):
            writer.write(byte: 0x05)
            writer.write(number: id)
            writer.write(error)
        case .message(let message):
            message.write(to: &writer)
        }
        return [24, 16, 8, 0].map { UInt8(truncatingIfNeeded: writer.bytes.count >> $0) } + writer.bytes
    }
}

package struct Hello: Equatable, Sendable {
    /// The versions of the peer protocol that this build speaks. A link uses the highest that both sides have.
    static let versions: ClosedRange<Int64> = 1...1

    var versions = Self.versions
    var node: NodeName
    var incarnation: UInt64
    var uptime: Duration
    /// Numbers the dialler's connections, so that both ends agree which of two is newer.
    var serial: Int64

    /// The highest version that both ends speak, or nil if they have none in common.
    func version(sharedWith own: ClosedRange<Int64>) -> Int64? {
        versions.overlaps(own) ? min(versions.upperBound, own.upperBound) : nil
    }
}

extension Hello: WireCodable {
    package init(from reader: inout ByteReader) throws(WireError) {
        let lowest = try reader.number()
        let highest = try reader.number()
        self.init(
            versions: lowest...max(lowest, highest), node: try reader.read(), incarnation: try reader.word(),
            uptime: .milliseconds(try reader.number()), serial: try reader.number())
    }

    package func write(to writer: inout ByteWriter) {
        writer.write(number: versions.lowerBound)
        writer.write(number: versions.upperBound)
        writer.write(node)
        writer.write(word: incarnation)
        writer.write(number: uptime.milliseconds)
        writer.write(number: serial)
    }
}

package enum Refusal: UInt8, Sendable {
    case incompatible
    /// Another process has a working link under the receiver's name.
    case nameInUse
}

/// Cuts a stream of bytes into frames.
struct FrameDecoder {
    private var buffer: [UInt8] = []
    private var offset = 0

    mutating func append(_ bytes: [UInt8]) {
        if offset > 0 { buffer = Array(buffer[offset...]) }
        offset = 0
        if buffer.isEmpty { buffer = bytes } else { buffer += bytes }
    }

    /// The next whole frame. An oversized one is rejected from its header alone, so a peer cannot make us buffer it.
    mutating func next() throws(WireError) -> PeerFrame? {
        while buffer.count - offset >= PeerFrame.headerByteCount {
            let start = offset + PeerFrame.headerByteCount
            let length = buffer[offset..<start].reduce(0) { $0 << 8 | Int($1) }
            guard length <= PeerFrame.byteLimit else { throw WireError("a frame of \(length) bytes is too large") }
            guard buffer.count - start >= length else { return nil }
            offset = start + length
            if let frame = try PeerFrame(payload: Array(buffer[start..<offset])) { return frame }
        }
        return nil
    }
}
