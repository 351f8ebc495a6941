import FoundationEssentials
import Glibc
import TocsinEventLoop
import TocsinKit

extension Option {
    fileprivate static let tokenStdin = Option(
        flag: "token-stdin", "Sign in with the token on standard input, and not with a password")
    fileprivate static let discardOutbox = Option(flag: "discard-outbox", "Give up what the outbox has not sent")
}

@CoreActor
enum LoginCommand {
    static let command = Command(
        "login", "Sign in, and save that for the other commands",
        operands: [Operand("NAME", .optional)], options: [.url, .passwordStdin, .tokenStdin, .json],
        details: """
              tocsin login ana --url https://a.example.com,https://b.example.com
              tocsin login --token-stdin < token.txt

            It asks for what it is not given. The token is saved in TOCSIN_HOME (~/.local/share/tocsin), where only you
            can read it, and the password is not. The nodes are those in --url or TOCSIN_URL, or those of the last
            sign-in, or http://127.0.0.1:7700. --json prints the user.
            """,
        run: run)

    private static func run(_ call: Invocation) async throws {
        guard call.operands.first?.contains("://") != true else {
            throw CommandError.usage("say \"tocsin login NAME --url URLS\".")
        }
        let client = try LocalClient(call, .login).client
        let earlier = try await client.fetch(.account)
        let saved = earlier?.nodes.map(\.absoluteString)
        let nodes = try (call.givenNodes() ?? saved ?? Invocation.defaultNodes).compactMap { URL(string: $0) }
        let user: User
        if call.has(.tokenStdin) {
            user = try await client.signIn(to: nodes, token: PasswordInput.read(prompt: "Token: ", isNew: false))
        } else {
            let name = try call.operands.first ?? earlier?.user?.name ?? askName()
            let password = try PasswordInput.read(
                prompt: "Password for \(name.printable) at \(nodes[0]): ", isNew: false)
            guard !password.isEmpty else { throw CommandError.usage("no password was given.") }
            user = try await client.signIn(to: nodes, name: name, password: password)
        }
        call.report(user, "Signed in as \(user.name).")
        if call.userToken != nil { warn("TOCSIN_TOKEN is set, and is used in its place.") }
    }

    private static func askName() throws -> String {
        guard PasswordInput.isInteractive else { throw CommandError.usage("say \"tocsin login NAME\".") }
        Terminal.errors.write("Name: ")
        return readLine() ?? ""
    }
}

@CoreActor
enum LogoutCommand {
    static let command = Command(
        "logout", "Sign out, and wipe the local copy",
        options: [.discardOutbox, .url, .json],
        details: """
            A token that came from a password is ended. One that was given is only forgotten. With TOCSIN_TOKEN set, it
            is that token's local copy that is wiped. While the outbox has items that wait, or messages that failed, it
            does nothing without --discard-outbox.
            """,
        run: run)

    private static func run(_ call: Invocation) async throws {
        let client = try LocalClient(call, call.userToken == nil ? .login : .automatic).client
        do {
            guard try await client.signOut(discardingOutbox: call.has(.discardOutbox)) else {
                throw CommandError(
                    "the local copy is wiped, but no node could end the token. Run this again later.",
                    status: .unreachable)
            }
        } catch let error as TocsinError where error.kind == .invalid {
            throw CommandError("\(error) \"tocsin outbox\" lists them, and --discard-outbox gives them up.")
        }
        call.report([String: String](), "Signed out.")
    }
}
