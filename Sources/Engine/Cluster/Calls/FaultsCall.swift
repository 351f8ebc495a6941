import TocsinEventLoop
import TocsinReplication

/// Something that a node finds wrong with itself. It is all text, so that a node can report a kind that it does not know.
package struct Ailment: Equatable, Sendable, WireCodable {
    /// Nodes that report the same subject have one trouble between them.
    package let subject: String
    package let title: String
    package let detail: String

    package init(subject: String, title: String, detail: String) {
        self.subject = subject
        self.title = title
        self.detail = detail
    }

    package init(from reader: inout ByteReader) throws(WireError) {
        self.init(subject: try reader.text(), title: try reader.text(), detail: try reader.text())
    }

    package func write(to writer: inout ByteWriter) {
        for text in [subject, title, detail] { writer.write(text) }
    }
}

struct AilmentsCall: Call {
    static let code: UInt8 = 23

    var timeout: Duration { .seconds(1) }

    func run(on node: ClusterNode) -> [Ailment] { node.ailments() }

    init() {}
    init(from reader: inout ByteReader) {}
    func write(to writer: inout ByteWriter) {}
}

extension ClusterNode {
    /// Of each member that answers.
    package func membersAilments() async -> [NodeName: [Ailment]] {
        await call(AilmentsCall(), atEach: replica.roster.names.filter { replica.isUp($0) })
    }
}
