import TocsinEventLoop

/// One of the things that a command such as `tocsin user` does, chosen by the word after the command's name.
struct Action {
    let name: String
    /// What its positional arguments are called in the help. One that ends in … stands for any number.
    var operands: [String] = []
    var options: Set<String> = []
    var flags: Set<String> = []
    let run: @CoreActor (Invocation) async throws -> Void

    /// Runs the action that the arguments name. Without a name, that is the first.
    @CoreActor
    static func run(_ actions: [Action], of command: String, arguments: [String], environment: [String: String])
        async throws -> Int32
    {
        guard !arguments.contains(where: { $0 == "--password" || $0.hasPrefix("--password=") }) else {
            throw CommandError.usage(
                "other users could see a password in a flag. Type it when asked, or use --password-stdin.")
        }
        func parse(for actions: [Action]) throws -> Arguments {
            try Arguments(
                arguments, options: Set(actions.flatMap(\.options) + ["url"]),
                flags: Set(actions.flatMap(\.flags) + ["json"]))
        }
        let words = try parse(for: actions).positionals
        guard let action = actions.first(where: { $0.name == words.first ?? $0.name }) else {
            let known = actions.map(\.name).joined(separator: ", ")
            throw CommandError.usage("\"tocsin \(command)\" has no \(String(reflecting: words[0])). It has: \(known).")
        }
        let operands = Array(words.dropFirst())
        let required = action.operands.count { !$0.hasSuffix("…") }
        let fits = required == action.operands.count ? operands.count == required : operands.count >= required
        guard fits, !operands.contains("") else {
            let usage = (["tocsin", command, action.name] + action.operands.prefix(required)).joined(separator: " ")
            throw CommandError.usage("say \"\(usage)\", and quote a name that has spaces. --help shows the options.")
        }
        try await action.run(
            Invocation(arguments: try parse(for: [action]), operands: operands, environment: environment))
        return 0
    }
}
