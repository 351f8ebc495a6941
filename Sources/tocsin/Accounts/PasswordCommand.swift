import Foundation
import TocsinEventLoop
import TocsinModel

extension Option {
    fileprivate static let keepSignIns = Option(flag: "keep-sign-ins", "Leave your other phones and browsers signed in")
    fileprivate static let link = Option(flag: "link", "Use a link from the operator in place of the current password")
    fileprivate static let expires = Option("expires", "2d", "End the link after this long, up to 30d")
    fileprivate static let revoke = Option(flag: "revoke", "Withdraw the user's link, and make none")
}

@CoreActor
enum PasswordCommand {
    static let command = Command(
        "password", "Change your password",
        options: [.keepSignIns, .link, .url, .json],
        details: """
            It asks for your current password, or with --link for the link, and then for the new one, which needs 8
            characters. Without a terminal it reads the two from two lines of standard input.
            This sign-in goes on. Your others end, and their devices are not paged until you sign in on them again,
            unless you give --keep-sign-ins. Tokens that you have made go on working.
            """,
        footer: LocalClient.help, run: run)

    /// The actions of `tocsin user` that make links.
    static let operatorActions = [
        Action("invite", [Operand("NAME")], options: [.expires], run: invite),
        Action("reset", [Operand("USER")], options: [.expires, .revoke], run: reset),
    ]

    private struct Change: Encodable {
        let current: String
        let password: String
        let keepSignIns: Bool
    }

    private struct LinkFields: Encodable {
        var name: String?
        let expiresInSeconds: Int?
    }

    private static func run(_ call: Invocation) async throws {
        let change = call.has(.link) ? try await useLink(call) : try await changeOwn(call)
        call.report(change, "\(change.user.name) has a new password.")
        for device in change.signedOutDevices { warn("\(device.title) is not paged until you sign in on it again.") }
    }

    private static func changeOwn(_ call: Invocation) async throws -> PasswordChange {
        let client = try NodeClient(call, as: .user(advice: "With a link from the operator, give --link."))
        let current = try read("Current password: ", isNew: false)
        let fields = Change(current: current, password: try read("New password: "), keepSignIns: call.has(.keepSignIns))
        return try await client.json("PUT", "/api/v1/me/password", body: fields)
    }

    private static func useLink(_ call: Invocation) async throws -> PasswordChange {
        guard !call.has(.keepSignIns) else {
            throw CommandError.usage("a link ends every sign-in, so --keep-sign-ins does not go with --link.")
        }
        let typed = try read("Link: ", isNew: false).trimmingCharacters(in: CharacterSet(charactersIn: " \t<>\"'."))
        let parts = typed.components(separatedBy: PasswordLink.path)
        guard parts.count == 2 else {
            throw CommandError.usage("give the whole link, which has \(PasswordLink.path) in it.")
        }
        let nodes = try call.givenNodes() ?? Invocation.nodes(in: parts[0])
        let client = try NodeClient(urls: nodes, token: nil, caFile: call.caFile)
        let link: PasswordLink = try await client.json("POST", "/api/v1/welcome", body: ["secret": parts[1]])
        let password = try read("New password for \(link.user.name.printable): ")
        return try await client.json("PUT", "/api/v1/welcome", body: ["secret": parts[1], "password": password])
    }

    private static func read(_ prompt: String, isNew: Bool = true) throws -> String {
        let text = try PasswordInput.read(prompt: prompt, isNew: isNew)
        guard !text.isEmpty else {
            throw CommandError.usage("give the current password or the link, and then the new password, a line each.")
        }
        return text
    }

    private static func invite(_ call: Invocation) async throws {
        let fields = LinkFields(name: call.operands[0], expiresInSeconds: try call.seconds(.expires))
        show(try await NodeClient(call, as: .operator).json("POST", "/api/v1/invitations", body: fields), call)
    }

    private static func reset(_ call: Invocation) async throws {
        let client = try NodeClient(call, as: .operator)
        let path = UserCommand.path(of: call.operands[0]) + "/password-link"
        guard call.has(.revoke) else {
            let fields = LinkFields(expiresInSeconds: try call.seconds(.expires))
            return show(try await client.json("POST", path, body: fields), call)
        }
        try await client.send("DELETE", path)
        call.report([String: String](), "\(call.operands[0]) has no link that works.")
    }

    /// The link stands alone on standard output, for a script to pass on.
    private static func show(_ link: PasswordLink, _ call: Invocation) {
        call.report(link, link.url ?? "")
        guard !call.has(.json) else { return }
        var note = "Give this link to \(link.user.name) alone. It works once, until \(link.expiresAt.localText)."
        if link.reset { note += " Their password and their pages go on until they use it." }
        Terminal.errors.write(note.printable + "\n")
    }
}

@CoreActor
enum WhoAmICommand {
    static let command = Command(
        "whoami", "Show whom your sign-in or your token stands for", options: [.url, .json], details: "",
        footer: LocalClient.help
    ) { call in
        let user: User = try await NodeClient(call, as: .user()).json("GET", "/api/v1/me")
        call.report(user, "You are \(user.name), with the id \(user.id).")
    }
}
