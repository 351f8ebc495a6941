import TocsinEventLoop
import TocsinReplication

/// Something that a node finds wrong with itself. It is all text, so that a node can report a kind that it does not know.
package struct NodeFault: Equatable, Sendable, WireCodable {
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

/// What the layers above tell a peer that asks how this node is.
@CoreActor
package protocol SelfReport: AnyObject {
    var faults: [NodeFault] { get }
    /// Figures for the operator's view of the cluster, by name.
    var counters: [String: Int] { get }
}

struct FaultsCall: Call {
    static let code: UInt8 = 23

    var timeout: Duration { .seconds(1) }

    func run(on node: ClusterNode) -> [NodeFault] { node.selfReport?.faults ?? [] }

    init() {}
    init(from reader: inout ByteReader) {}
    func write(to writer: inout ByteWriter) {}
}

extension ClusterNode {
    /// Of each member that answers.
    package func faultsOfMembers() async -> [NodeName: [NodeFault]] {
        await call(FaultsCall(), atEach: replica.roster.names.filter { replica.isUp($0) })
    }
}
