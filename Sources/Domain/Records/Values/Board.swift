import TocsinReplication

/// The alarms that one check, one rule or the cluster has raised in a topic and not yet resolved.
///
/// A board is written together with the messages that change it, and its stamp only counts those writes. Two nodes that
/// make the same change therefore make the same messages.
package struct Board: Equatable, Sendable, WireCodable {
    package struct Alarm: Equatable, Sendable, WireCodable {
        /// Tells it from the board's other alarms.
        package let subject: String
        package let title: String
        /// Which version of its check or rule raised it.
        package let edition: Int64

        package init(subject: String, title: String, edition: Int64 = 0) {
            self.subject = subject
            self.title = title
            self.edition = edition
        }

        package init(from reader: inout ByteReader) throws(WireError) {
            self.init(subject: try reader.text(), title: try reader.text(), edition: try reader.number())
        }

        package func write(to writer: inout ByteWriter) {
            writer.write(subject)
            writer.write(title)
            writer.write(number: edition)
        }
    }

    package var open: [Alarm]
    /// For a check, the stamp of the last ping that the board has answered.
    package var through: Stamp

    package init(open: [Alarm] = [], through: Stamp = .zero) {
        self.open = open
        self.through = through
    }

    package init(from reader: inout ByteReader) throws(WireError) {
        self.init(open: try reader.read(), through: try reader.read())
    }

    package func write(to writer: inout ByteWriter) {
        writer.write(open)
        writer.write(through)
    }
}
