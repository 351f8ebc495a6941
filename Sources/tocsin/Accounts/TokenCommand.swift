import TocsinEventLoop
import TocsinModel

enum TokenCommand: Command {
    static let name = "token"
    static let summary = "List, create or revoke a user's tokens"
    static let help = """
        Usage: tocsin token [list] [--user USER]
               tocsin token create [--label TEXT] [--scope SCOPE] [--topic TOPIC]… [--expires 30d] [--user USER]
               tocsin token revoke ID [--user USER]

        Each takes --json and --url URLS.
        create prints the token alone on standard output. It cannot be shown again. By default a token has full scope,
        works for all the user's topics and never expires. The other scopes are publish, read and metrics.

        Without --user, these are the tokens of the user whose token is in TOCSIN_TOKEN. With --user:
        \(OperatorClient.help)
        """

    private struct Fields: Encodable {
        let label: String?
        let scope: TokenScope?
        let topics: [String]?
        let expiresInSeconds: Int?
    }

    @CoreActor
    static func run(arguments: [String], environment: [String: String]) async throws -> Int32 {
        let actions = [
            Action(name: "list", options: ["user"], run: list),
            Action(
                name: "create", operands: ["TOPIC…"], options: ["user", "label", "scope", "topic", "expires"],
                run: create),
            Action(name: "revoke", operands: ["ID"], options: ["user"], run: revoke),
        ]
        return try await Action.run(actions, of: name, arguments: arguments, environment: environment)
    }

    @CoreActor
    private static func target(of call: Invocation) throws -> (client: OperatorClient, path: String) {
        if let user = call.arguments["user"] {
            return (try call.client(as: .operator), UserCommand.path(of: user) + "/tokens")
        }
        return (try call.client(as: .user(otherwise: "The operator names a user with --user.")), "/api/v1/tokens")
    }

    @CoreActor
    private static func list(_ call: Invocation) async throws {
        let (client, path) = try target(of: call)
        let tokens: [Token] = try await client.items(at: path)
        let headings = ["ID", "LABEL", "SCOPE", "CREATED", "EXPIRES", "TOPICS"]
        call.list(tokens.sorted { $0.createdAt < $1.createdAt }, headings: headings) {
            [
                $0.id, $0.label, $0.scope.rawValue, "\($0.createdAt)", $0.expiresAt?.description ?? "never",
                $0.topics?.joined(separator: ", ") ?? "all",
            ]
        }
    }

    @CoreActor
    private static func create(_ call: Invocation) async throws {
        let named = call.arguments.all("topic")
        guard call.operands.isEmpty || !named.isEmpty else {
            throw CommandError("give a label with --label and topics with --topic, and quote text that has spaces.")
        }
        let fields = Fields(
            label: call.arguments["label"], scope: try call.choice("scope"),
            topics: named.isEmpty ? nil : named + call.operands,
            expiresInSeconds: try call.arguments["expires"].map { try Seconds.parse($0, for: "expires") })
        let (client, path) = try target(of: call)
        let token: Token = try await client.json("POST", path, body: fields)
        call.report(token, token.token ?? "")
        guard !call.arguments.has("json") else { return }
        Terminal.errors.write("Keep this token: it cannot be shown again. Its id is \(token.id.printable).\n")
    }

    @CoreActor
    private static func revoke(_ call: Invocation) async throws {
        let id = call.operands[0]
        // A secret in a path would reach the logs of proxies.
        guard !id.hasPrefix("tk_") else {
            throw CommandError("that is a token itself. Give its id, which \"tocsin token list\" shows.")
        }
        let (client, path) = try target(of: call)
        _ = try await client.send("DELETE", path + "/" + id.percentEncoded())
        call.report(["id": id], "Revoked the token \(id).")
    }
}
