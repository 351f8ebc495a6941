import FoundationEssentials
import Glibc
import TocsinEventLoop
import TocsinKit

enum LoginCommand: Command {
    static let name = "login"
    static let summary = "Sign in, and save that for the other commands"
    static let help = """
        Usage: tocsin login [NAME] [--url URLS] [--password-stdin]
               tocsin login --token-stdin [--url URLS]

          tocsin login ana --url https://a.example.com,https://b.example.com
          tocsin login --token-stdin < token.txt

        It asks for what it is not given. The token is saved in TOCSIN_HOME (~/.local/share/tocsin), where only you can
        read it, and the password is not. The nodes are those in --url or TOCSIN_URL, or those of the last sign-in, or
        http://127.0.0.1:7700. --json prints the user.
        """

    @CoreActor
    static func run(arguments: [String], environment: [String: String]) async throws -> Int32 {
        let call = try Invocation(
            arguments, environment: environment, usage: "login NAME --url URLS", counts: 0...1,
            flags: ["password-stdin", "token-stdin"])
        guard call.operands.first?.contains("://") != true else {
            throw CommandError.usage("say \"tocsin login NAME --url URLS\".")
        }
        let client = try LocalClient(call, .login).client
        let earlier = try await client.fetch(.account)
        let given = call.arguments["url"] ?? environment["TOCSIN_URL"].flatMap { $0.isEmpty ? nil : $0 }
        let nodes =
            if given == nil, let earlier { earlier.nodes } else {
                try NodeAddress.list(given ?? OperatorClient.defaultURL, scheme: "http")
            }
        let user: User
        if call.arguments.has("token-stdin") {
            user = try await client.signIn(to: nodes, token: PasswordInput.read(prompt: "Token: ", isNew: false))
        } else {
            let name = try call.operands.first ?? earlier?.user?.name ?? askName()
            let password = try PasswordInput.read(
                prompt: "Password for \(name.printable) at \(nodes[0]): ", isNew: false)
            guard !password.isEmpty else { throw CommandError.usage("no password was given.") }
            user = try await client.signIn(to: nodes, name: name, password: password)
        }
        call.report(user, "Signed in as \(user.name).")
        if environment["TOCSIN_TOKEN"]?.isEmpty == false { warn("TOCSIN_TOKEN is set, and is used in its place.") }
        return 0
    }

    private static func askName() throws -> String {
        guard PasswordInput.isInteractive else { throw CommandError.usage("say \"tocsin login NAME\".") }
        Terminal.errors.write("Name: ")
        return readLine() ?? ""
    }
}

enum LogoutCommand: Command {
    static let name = "logout"
    static let summary = "Sign out, and wipe the local copy"
    static let help = """
        Usage: tocsin logout [--discard-outbox]

        A token that came from a password is ended. One that was given is only forgotten. With TOCSIN_TOKEN set, it is
        that token's local copy that is wiped. While the outbox has items that wait, or messages that failed, it
        does nothing without --discard-outbox.
        """

    @CoreActor
    static func run(arguments: [String], environment: [String: String]) async throws -> Int32 {
        let call = try Invocation(
            arguments, environment: environment, usage: "logout", counts: 0...0, flags: ["discard-outbox"])
        let client = try LocalClient(call, environment["TOCSIN_TOKEN"]?.isEmpty == false ? .usual : .login).client
        do {
            guard try await client.signOut(discardingOutbox: call.arguments.has("discard-outbox")) else {
                throw CommandError(
                    "the local copy is wiped, but no node could end the token. Run this again later.",
                    status: .unreachable)
            }
        } catch let error as TocsinError where error.kind == .invalid {
            throw CommandError("\(error) \"tocsin outbox\" lists them, and --discard-outbox gives them up.")
        }
        call.report([String: String](), "Signed out.")
        return 0
    }
}
