import CTocsinZlib

package enum Gzip {
    package enum Failure: Error, Equatable {
        case damaged
        case tooLarge
    }

    /// No stream inflates to more than this many times its size.
    package static let greatestRatio = 1032
    /// zlib's way of asking for the largest window and a gzip header.
    private static let windowBits: Int32 = 15 + 16
    private static let chunkByteCount = 64 << 10

    /// The same bytes always give the same result. Nil when zlib is short of memory, or for 4 GiB or more.
    package static func deflate(_ plain: [UInt8]) -> [UInt8]? {
        var stream = z_stream()
        return withUnsafeMutablePointer(to: &stream) { stream in
            let size = Int32(MemoryLayout<z_stream>.size)
            guard
                deflateInit2_(
                    stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, windowBits, 8, Z_DEFAULT_STRATEGY, ZLIB_VERSION, size)
                    == Z_OK
            else { return nil }
            defer { deflateEnd(stream) }
            guard let room = UInt32(exactly: deflateBound(stream, uLong(plain.count))) else { return nil }
            var result = [UInt8](repeating: 0, count: Int(room))
            let status = plain.withUnsafeBufferPointer { input in
                result.withUnsafeMutableBufferPointer { output in
                    stream.pointee.next_in = input.baseAddress
                    stream.pointee.avail_in = UInt32(input.count)
                    stream.pointee.next_out = output.baseAddress
                    stream.pointee.avail_out = room
                    return CTocsinZlib.deflate(stream, Z_FINISH)
                }
            }
            return status == Z_STREAM_END ? result.dropLast(Int(stream.pointee.avail_out)) : nil
        }
    }

    /// Inflates one member, or several in a row. It stops as soon as the result passes `byteLimit`.
    package static func inflate(_ compressed: [UInt8], byteLimit: Int) throws(Failure) -> [UInt8] {
        guard let inputCount = UInt32(exactly: compressed.count) else { throw .tooLarge }
        // zlib's state points back at the stream, which therefore must not move.
        let stream = UnsafeMutablePointer<z_stream>.allocate(capacity: 1)
        stream.initialize(to: z_stream())
        let chunk = UnsafeMutableBufferPointer<UInt8>.allocate(capacity: chunkByteCount)
        defer {
            inflateEnd(stream)
            stream.deallocate()
            chunk.deallocate()
        }
        var status = inflateInit2_(stream, windowBits, ZLIB_VERSION, Int32(MemoryLayout<z_stream>.size))
        var result: [UInt8] = []
        compressed.withUnsafeBufferPointer { input in
            stream.pointee.next_in = input.baseAddress
            stream.pointee.avail_in = inputCount
            while status == Z_OK, result.count <= byteLimit {
                stream.pointee.next_out = chunk.baseAddress
                stream.pointee.avail_out = UInt32(chunk.count)
                status = CTocsinZlib.inflate(stream, Z_NO_FLUSH)
                result += UnsafeBufferPointer(rebasing: chunk[..<(chunk.count - Int(stream.pointee.avail_out))])
                if status == Z_STREAM_END, stream.pointee.avail_in > 0 { status = inflateReset(stream) }
            }
        }
        guard result.count <= byteLimit else { throw .tooLarge }
        guard status == Z_STREAM_END else { throw .damaged }
        return result
    }
}
