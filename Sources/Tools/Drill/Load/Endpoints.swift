import TocsinEventLoop
import TocsinHarness
import TocsinModel

/// The nodes that a drill's clients know of.
@CoreActor
final class Endpoints {
    struct Node: Equatable {
        let name: String
        let url: String
    }

    /// After this a client tries another node. It is longer than a failover takes.
    private static let timeout = Duration.seconds(5)

    /// There is always at least one node.
    var nodes: [Node]
    let operatorToken: String
    /// Calls stay at a node that answers, so that a node that hangs is waited for only once.
    private var preferredTurn = 0

    init(_ nodes: [Node], operatorToken: String) {
        self.nodes = nodes
        self.operatorToken = operatorToken
    }

    /// Returns the nodes in rotation, so any turn is valid.
    subscript(turn: Int) -> Node { nodes[turn % nodes.count] }

    func client(_ node: Node, token: String?) -> APIClient {
        var client = APIClient(url: node.url, token: token)
        client.timeout = Self.timeout
        return client
    }

    /// Makes a call at one node after another, until one succeeds or blames the caller. It must be safe to repeat.
    func atAnyNode<Reply>(token: String, _ call: @CoreActor (APIClient) async throws -> Reply) async throws -> Reply {
        var causes: [String] = []
        for _ in nodes {
            do {
                return try await call(client(self[preferredTurn], token: token))
            } catch let problem as Problem where problem.status < 500 {
                throw problem
            } catch {
                causes.append("\(error)")
                preferredTurn += 1
            }
        }
        throw ToolError("no node could answer: \(causes.joined(separator: "; "))")
    }
}
