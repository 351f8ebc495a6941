import TocsinEventLoop
import TocsinModel
import TocsinRecords
import TocsinReplication

/// The operator's changes to the cluster's members. Nodes join by themselves, and leave only by this.
@CoreActor
package struct ClusterMembers {
    private let records: Records

    package init(records: Records) { self.records = records }

    /// The node's partitions are copied elsewhere, whether it is live or dead. Removing it twice is no error.
    package func remove(_ name: String, by _: Operator, copies: CopyCount) async throws(Problem) {
        guard records.members.map(\.description) != [name] else {
            throw Problem(
                status: 409, code: "last_node", detail: "The last node cannot be removed: its data has nowhere to go.")
        }
        guard let member = NodeName(name), try await records.remove(member: member, by: .operator, copies: copies)
        else { throw .notFound("node", name, cure: "GET /api/v1/cluster lists the nodes.") }
    }
}
