import TocsinReplication

/// How far a client has read its feed. It means the same on every replica.
package struct FeedPosition: Hashable, Sendable {
    var heads = Heads()
    var excused = Heads()
    /// Nothing has been read, so nothing can have been missed.
    var isAtStart = false
    /// A topic was described by a replica that lacked some of what the client had seen, and may be out of date.
    var owesTopics = false

    package static let start = FeedPosition(isAtStart: true)
}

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

/// What a cursor says: a position, with its heads written against a baseline.
struct CursorContent: WireCodable {
    /// A baseline's origin, by its index, at another sequence number.
    struct Difference: WireCodable {
        /// From the index of the difference before.
        let step: Int64
        let sequence: Int64

        func write(to writer: inout ByteWriter) {
            writer.write(number: step)
            writer.write(number: sequence)
        }
    }

    /// Empty for none.
    private(set) var baselineName = ""
    private var differences: [Difference] = []
    /// Its heads hold only the origins that the baseline lacks.
    private var rest: FeedPosition

    init(_ position: FeedPosition, against baseline: Baseline?) {
        rest = position
        guard let baseline else { return }
        baselineName = baseline.name
        var previous = 0
        for (index, dot) in baseline.dots.enumerated() {
            rest.heads[dot.origin] = 0
            guard position.heads[dot.origin] != dot.sequence else { continue }
            differences.append(Difference(step: Int64(index - previous), sequence: position.heads[dot.origin]))
            previous = index
        }
    }

    /// Nil if the differences do not fit the baseline.
    func position(against baseline: Baseline?) -> FeedPosition? {
        var position = rest
        let dots = baseline?.dots ?? []
        for dot in dots { position.heads[dot.origin] = dot.sequence }
        var index: Int64 = 0
        for difference in differences {
            index += difference.step
            guard index < dots.count else { return nil }
            position.heads[dots[Int(index)].origin] = difference.sequence
        }
        return position
    }

    init(from reader: inout ByteReader) throws(WireError) {
        let flags = try reader.byte()
        rest = FeedPosition(
            heads: try reader.read(), excused: try reader.read(), isAtStart: flags & 1 != 0, owesTopics: flags & 2 != 0)
        (baselineName, differences) = (try reader.text(), try reader.read())
    }

    func write(to writer: inout ByteWriter) {
        writer.write(byte: (rest.isAtStart ? 1 : 0) | (rest.owesTopics ? 2 : 0))
        writer.write(rest.heads)
        writer.write(rest.excused)
        writer.write(baselineName)
        writer.write(differences)
    }
}

extension CursorContent.Difference {
    init(from reader: inout ByteReader) throws(WireError) {
        self.init(step: try reader.number(), sequence: try reader.number())
    }
}
