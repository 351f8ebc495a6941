import Testing
import TocsinEventLoop
import TocsinHarness
import TocsinModel

extension Rig {
    /// Runs a `tocsin` command as the operator, who knows every node's address.
    func tocsin(_ arguments: String...) async throws -> (exit: ChildProcess.Exit, output: String) {
        let urls = nodes.map { "http://\($0.address)" }.joined(separator: ",")
        return try await execute(
            Self.binary, arguments, environment: ["TOCSIN_URL": urls, "TOCSIN_ADMIN_TOKEN": cluster.adminToken])
    }

    /// The nodes that hold a topic, and those that do not.
    func split(byTopic id: String) async throws -> (replicas: [NodeProcess], others: [NodeProcess]) {
        let names = try await admin.placement(ofTopic: id).replicas
        return (nodes.filter { names.contains($0.name) }, nodes.filter { !names.contains($0.name) })
    }

    /// Users in many partitions, each with a topic named `alerts` that holds one message: the user's name.
    func users(_ count: Int) async throws -> [(name: String, client: APIClient)] {
        var users: [(String, APIClient)] = []
        for name in (0..<count).map({ "user\($0)" }) {
            let client = try await user(name)
            try await client.perform("POST /alerts \(name)")
            users.append((name, client))
        }
        return users
    }

    /// Returns once the given nodes are the members, and have settled.
    func waitUntilSettled(on members: [NodeProcess]) async throws {
        try await Wait.until("the cluster has settled on \(members.map(\.name))") {
            let status = try await admin.on(members[0]).cluster()
            return status.settled && Set(status.nodes.map(\.name)) == Set(members.map(\.name))
        }
    }
}
