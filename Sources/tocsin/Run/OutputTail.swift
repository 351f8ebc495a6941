import TocsinMonitoring
import TocsinText

/// The end of what a job has written to its streams, in bounded memory.
struct OutputTail {
    /// No byte-order mark and no code unit is wider.
    private static let unitWidth = 4
    /// What `DecodedText` reads of a log's end, and enough before it that the cut is never part of that.
    private static let streamByteLimit = (Ping.outputByteLimit + 4) * unitWidth

    /// The end of all streams, in the order of writing.
    private var merged: [UInt8] = []
    /// Each stream's first bytes, which may be a byte-order mark, and its end.
    private var streams: [[UInt8]]

    init(streamCount: Int) { streams = Array(repeating: [], count: streamCount) }

    /// If a stream has a byte-order mark, the streams are decoded apart and follow each other as UTF-8.
    var bytes: [UInt8] {
        guard streams.contains(where: Self.isMarked) else { return merged }
        let texts = streams.flatMap { DecodedText(endOf: $0, charset: nil, byteCount: Ping.outputByteLimit).utf8 }
        return Array(texts.suffix(Ping.outputByteLimit))
    }

    mutating func add(_ bytes: ArraySlice<UInt8>, toStream index: Int) {
        merged = Array((merged + bytes.suffix(Ping.outputByteLimit)).suffix(Ping.outputByteLimit))
        streams[index] += bytes
        // Whole units are cut, so that the rest stays aligned.
        let excess = (streams[index].count - Self.streamByteLimit) / Self.unitWidth * Self.unitWidth
        if excess > 0 { streams[index].removeSubrange(Self.unitWidth..<Self.unitWidth + excess) }
    }

    /// Decoding changes no bytes but those that begin with a mark.
    private static func isMarked(_ stream: [UInt8]) -> Bool { DecodedText(stream).utf8 != stream }
}
