import TocsinCluster
import TocsinEventLoop
import TocsinModel
import TocsinReplication

/// The operator's changes to the cluster's members. Nodes join by themselves, and leave only by this.
@CoreActor
package struct Members {
    let records: Records

    /// The node's partitions are copied elsewhere, whether it is live or dead. Removing it twice is no error.
    package func remove(_ name: String, copies: CopyCount) async throws(Problem) {
        guard let member = NodeName(name), let removal = records.node.removal(of: member) else {
            throw .notFound("node", name, cure: "GET /api/v1/cluster lists the nodes.")
        }
        guard records.node.replica.roster.names != [member] else {
            throw Problem(
                status: 409, code: "last_node", detail: "The last node cannot be removed: its data has nowhere to go.")
        }
        try await records.write([removal], to: .directory, copies: copies)
    }
}
