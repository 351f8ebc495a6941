/// A zone's offsets from UTC through time, read from a file in the format TZif of RFC 8536, version 2 or later.
///
/// The C library reads these files too, but only for the one zone that the whole process has.
struct ZoneRules: Sendable {
    private struct Reader {
        var rest: ArraySlice<UInt8>

        mutating func bytes(_ count: Int) -> ArraySlice<UInt8>? {
            guard count <= rest.count else { return nil }
            defer { rest = rest.dropFirst(count) }
            return rest.prefix(count)
        }

        /// Big-endian.
        mutating func number<Number: FixedWidthInteger>(_: Number.Type) -> Number? {
            bytes(Number.bitWidth / 8)?.reduce(0) { $0 << 8 | Number(truncatingIfNeeded: $1) }
        }
    }

    private struct Header {
        let changeCount: Int
        let typeCount: Int
        private let leapSecondCount: Int
        private let otherByteCount: Int

        init?(from reader: inout Reader) {
            guard let start = reader.bytes(20), start.starts(with: "TZif".utf8) else { return nil }
            let counts = (0..<6).compactMap { _ in reader.number(UInt32.self).map(Int.init) }
            guard counts.count == 6 else { return nil }
            leapSecondCount = counts[2]
            changeCount = counts[3]
            typeCount = counts[4]
            otherByteCount = counts[0] + counts[1] + counts[5]
        }

        /// The length of the block that follows, given how many bytes a time takes in it.
        func blockLength(timeLength: Int) -> Int {
            changeCount * (timeLength + 1) + typeCount * 6 + leapSecondCount * (timeLength + 4) + otherByteCount
        }
    }

    private let firstOffset: Int64
    /// In the order of their times.
    private let changes: [(time: Int64, offset: Int64)]
    /// It holds from the last change on.
    private let yearlyRule: YearlyRule?

    init?(file: [UInt8]) {
        var reader = Reader(rest: file[...])
        // The first block has the same data with times of 32 bits.
        guard let old = Header(from: &reader), reader.bytes(old.blockLength(timeLength: 4)) != nil,
            let header = Header(from: &reader), let bytes = reader.bytes(header.blockLength(timeLength: 8))
        else { return nil }
        var block = Reader(rest: bytes)
        let times = (0..<header.changeCount).compactMap { _ in block.number(Int64.self) }
        let types = (block.bytes(header.changeCount) ?? []).map(Int.init)
        var offsets: [Int64] = []
        for _ in 0..<header.typeCount {
            guard let offset = block.number(Int32.self), block.bytes(2) != nil else { return nil }
            offsets.append(Int64(offset))
        }
        let footer = String(decoding: reader.rest.filter { $0 != UInt8(ascii: "\n") }, as: UTF8.self)
        let rule = YearlyRule(footer)
        guard let first = offsets.first, types.allSatisfy(offsets.indices.contains), rule != nil || footer.isEmpty
        else { return nil }
        firstOffset = first
        changes = zip(times, types).map { ($0, offsets[$1]) }
        yearlyRule = rule
    }

    func offset(at seconds: Int64) -> Int64 {
        if let yearlyRule, seconds >= changes.last?.time ?? .min { return yearlyRule.offset(at: seconds) }
        return changes.last { $0.time <= seconds }?.offset ?? firstOffset
    }
}
