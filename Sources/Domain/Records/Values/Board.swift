import TocsinReplication

/// The incidents that one watcher has opened in a topic and not yet resolved.
///
/// A board is written together with the messages that change it, and its stamp only counts those writes. Two nodes that
/// make the same change therefore make the same messages.
struct Board: Equatable, Sendable, WireCodable {
    struct Incident: Equatable, Sendable, WireCodable {
        /// Tells it from the watcher's other incidents.
        let subject: String
        let title: String
        /// Which version of its check or rule opened it.
        var edition: Int64 = 0

        func write(to writer: inout ByteWriter) {
            writer.write(subject)
            writer.write(title)
            writer.write(number: edition)
        }
    }

    var open: [Incident] = []
    /// For a check: the last ping that the board has answered.
    var through = Stamp.zero

    func write(to writer: inout ByteWriter) {
        writer.write(open)
        writer.write(through)
    }
}

extension Board {
    init(from reader: inout ByteReader) throws(WireError) {
        self.init(open: try reader.read(), through: try reader.read())
    }

    init(_ record: Record?) { self = record.flatMap { try? Board(wireBytes: $0.value) } ?? Board() }
}

extension Board.Incident {
    init(from reader: inout ByteReader) throws(WireError) {
        self.init(subject: try reader.text(), title: try reader.text(), edition: try reader.number())
    }
}

/// An incident that opens or is resolved, and what people are told about it.
enum Transition: Equatable, Sendable {
    case firing(Board.Incident, body: String, priority: Int)
    case resolved(subject: String, title: String, body: String)

    static let defaultPriority = 4

    var subject: String {
        switch self {
        case .firing(let incident, _, _): incident.subject
        case .resolved(let subject, _, _): subject
        }
    }
}
