import TocsinRecords
import TocsinReplication

/// A snapshot of a shard's heads. A cursor lists only how it differs from one, and so stays short.
struct Baseline: Sendable {
    let name: String
    let heads: Heads
    let dots: [Dot]

    init(_ heads: Heads) {
        name = Base62.digits(from: derivedHash("baseline", heads.wireBytes), count: 12)
        self.heads = heads
        dots = heads.dots
    }

    /// The origins in which some heads have gone past this snapshot.
    func excess(of other: Heads) -> Int { other.dots.count { !heads.covers($0) } }
}

/// Heads written against another vector: the origins of that one by their index, and only where they differ.
struct RelativeHeads: WireCodable {
    private struct Difference: WireCodable {
        /// From the index of the difference before.
        let step: Int64
        let sequence: Int64

        init(step: Int64, sequence: Int64) {
            self.step = step
            self.sequence = sequence
        }

        init(from reader: inout ByteReader) throws(WireError) {
            self.init(step: try reader.number(), sequence: try reader.number())
        }

        func write(to writer: inout ByteWriter) {
            writer.write(number: step)
            writer.write(number: sequence)
        }
    }

    private var differences: [Difference] = []
    /// The origins that the other vector lacks.
    private var rest: Heads

    init(_ heads: Heads, against dots: [Dot]) {
        rest = heads
        var previous = 0
        for (index, dot) in dots.enumerated() {
            rest[dot.origin] = 0
            guard heads[dot.origin] != dot.sequence else { continue }
            differences.append(Difference(step: Int64(index - previous), sequence: heads[dot.origin]))
            previous = index
        }
    }

    /// Nil if the differences do not fit the vector.
    func heads(against dots: [Dot]) -> Heads? {
        var heads = rest.union(Heads(dots))
        var index: Int64 = 0
        for difference in differences {
            index += difference.step
            guard index < dots.count else { return nil }
            heads[dots[Int(index)].origin] = difference.sequence
        }
        return heads
    }

    init(from reader: inout ByteReader) throws(WireError) {
        rest = try reader.read()
        differences = try reader.read()
    }

    func write(to writer: inout ByteWriter) {
        writer.write(rest)
        writer.write(differences)
    }
}

/// What a cursor says of one place, written against a baseline.
struct CursorPart: WireCodable {
    /// Empty for none.
    let baselineName: String
    private let flags: UInt8
    private let heads: RelativeHeads
    private let excused: RelativeHeads

    init(_ place: SourcePosition, against baseline: Baseline?) {
        baselineName = baseline?.name ?? ""
        flags = (place.isAtStart ? 1 : 0) | (place.owesTopics ? 2 : 0)
        heads = RelativeHeads(place.heads, against: baseline?.dots ?? [])
        excused = RelativeHeads(place.excused, against: Self.origins(of: baseline))
    }

    /// Nil if it does not fit the baseline.
    func place(against baseline: Baseline?) -> SourcePosition? {
        guard let heads = heads.heads(against: baseline?.dots ?? []),
            let excused = excused.heads(against: Self.origins(of: baseline))
        else { return nil }
        return SourcePosition(heads: heads, excused: excused, isAtStart: flags & 1 != 0, owesTopics: flags & 2 != 0)
    }

    private static func origins(of baseline: Baseline?) -> [Dot] { baseline?.dots.map { Dot($0.origin, 0) } ?? [] }

    init(from reader: inout ByteReader) throws(WireError) {
        baselineName = try reader.text()
        flags = try reader.byte()
        heads = try reader.read()
        excused = try reader.read()
    }

    func write(to writer: inout ByteWriter) {
        writer.write(baselineName)
        writer.write(byte: flags)
        writer.write(heads)
        writer.write(excused)
    }
}
