import TocsinEventLoop
import TocsinModel

enum UserCommand: Command {
    static let name = "user"
    static let summary = "List, add, disable or delete users, and set their passwords"
    static let help = """
        Usage: tocsin user [list]
               tocsin user add NAME [--password-stdin]
               tocsin user password USER
               tocsin user disable USER
               tocsin user enable USER
               tocsin user delete USER [--yes]

        USER is a name or an id. Each takes --json and --url URLS.
        add and password ask for the password at a terminal. Elsewhere, password reads the first line of standard input,
        and so does add with --password-stdin. A user without a password can use tokens: see "tocsin token".
        A new password ends the user's sign-ins. A disabled user keeps their data, and cannot sign in or use a token.
        delete removes the user's topics, messages, tokens and devices from every node. At a terminal it asks first.

        \(OperatorClient.help)
        """

    private struct Fields: Encodable {
        var name: String?
        var password: String?
        var disabled: Bool?
    }

    @CoreActor
    static func run(arguments: [String], environment: [String: String]) async throws -> Int32 {
        let actions = [
            Action(name: "list", run: list),
            Action(name: "add", operands: ["NAME"], flags: ["password-stdin"], run: add),
            Action(name: "password", operands: ["USER"], flags: ["password-stdin"], run: setPassword),
            Action(name: "disable", operands: ["USER"]) { try await setDisabled(true, $0) },
            Action(name: "enable", operands: ["USER"]) { try await setDisabled(false, $0) },
            Action(name: "delete", operands: ["USER"], flags: ["yes"], run: delete),
        ]
        return try await Action.run(actions, of: name, arguments: arguments, environment: environment)
    }

    static func path(of user: String) -> String { "/api/v1/users/\(user.percentEncoded())" }

    @CoreActor
    private static func list(_ call: Invocation) async throws {
        let users: [User] = try await call.client(as: .operator).items(at: "/api/v1/users")
        call.list(users.sorted { $0.name.lowercased() < $1.name.lowercased() }, headings: ["NAME", "STATE", "ID"]) {
            [$0.name, $0.disabled ? "disabled" : "enabled", $0.id]
        }
    }

    @CoreActor
    private static func add(_ call: Invocation) async throws {
        let client = try call.client(as: .operator)
        var fields = Fields(name: call.operands[0])
        if call.arguments.has("password-stdin") {
            fields.password = try requiredPassword()
        } else if PasswordInput.isInteractive {
            let password = try PasswordInput.read(prompt: "Password (empty for none): ")
            fields.password = password.isEmpty ? nil : password
        }
        let user: User = try await client.json("POST", "/api/v1/users", body: fields)
        let note = user.disabled ? ", and is disabled" : fields.password == nil ? ". No password was set" : ""
        call.report(user, "The user \(user.name) has the id \(user.id)\(note).")
    }

    @CoreActor
    private static func setPassword(_ call: Invocation) async throws {
        let client = try call.client(as: .operator)
        let user: User = try await client.json("GET", path(of: call.operands[0]))
        let fields = Fields(password: try requiredPassword())
        let changed: User = try await client.json("PATCH", path(of: user.id), body: fields)
        call.report(
            changed, "\(user.name) has a new password. Their sign-ins have ended; their other tokens still work.")
    }

    @CoreActor
    private static func setDisabled(_ isDisabled: Bool, _ call: Invocation) async throws {
        let user: User = try await call.client(as: .operator)
            .json("PATCH", path(of: call.operands[0]), body: Fields(disabled: isDisabled))
        call.report(user, "\(user.name) is \(user.disabled ? "disabled" : "enabled").")
    }

    @CoreActor
    private static func delete(_ call: Invocation) async throws {
        let client = try call.client(as: .operator)
        let user: User = try await client.json("GET", path(of: call.operands[0]))
        try call.confirm("Delete \(user.name), with all their topics and messages?")
        _ = try await client.send("DELETE", path(of: user.id))
        call.report(user, "Deleted \(user.name), with their topics, messages, tokens and devices.")
    }

    private static func requiredPassword() throws -> String {
        let password = try PasswordInput.read(prompt: "Password: ")
        guard !password.isEmpty else {
            throw CommandError("no password was given. Type one at a terminal, or pipe it to standard input.")
        }
        return password
    }
}
