import TocsinEventLoop
import TocsinSettings

/// One of the binary's subcommands. Its parsing, its help and its completion all come from this declaration.
@CoreActor
struct Command {
    /// For a command whose words are not ours to parse. It gets them all as operands.
    struct OwnSyntax {
        let help: @CoreActor () -> String
        var flags: @CoreActor () -> [String] = { [] }
    }

    /// What a command line asks for.
    enum Request {
        case help
        case run(Action, Invocation)
    }

    /// The action that runs when the command line names none.
    static let defaultAction = "list"

    let name: String
    /// One line for the list of commands.
    let summary: String
    let actions: [Action]
    /// The options that every action has.
    let options: [Option]
    /// The part of the help between the usage lines and the options.
    let details: String
    /// The part of the help after the options.
    let footer: String
    /// What errors call the actions, in the plural.
    let actionNoun: String
    private(set) var ownSyntax: OwnSyntax?

    /// A command whose first operand chooses an action.
    init(
        _ name: String, _ summary: String, actions: [Action], actionNoun: String = "actions", options: [Option] = [],
        details: String, footer: String = ""
    ) {
        self.name = name
        self.summary = summary
        self.actions = actions
        self.actionNoun = actionNoun
        self.options = options
        self.details = details
        self.footer = footer
    }

    /// A command that does one thing.
    init(
        _ name: String, _ summary: String, operands: [Operand] = [], options: [Option], details: String,
        footer: String = "", run: @escaping Action.Body
    ) {
        self.init(
            name, summary, actions: [Action(nil, operands, run: run)], options: options, details: details,
            footer: footer)
    }

    init(_ name: String, _ summary: String, ownSyntax: OwnSyntax, run: @escaping Action.Body) {
        self.init(name, summary, options: [], details: "", run: run)
        self.ownSyntax = ownSyntax
    }

    var actionNames: [String] { actions.filter { !$0.isHidden }.compactMap(\.name) }

    /// The options of all the actions, each once.
    var allOptions: [Option] {
        var seen: Set<String> = []
        return (actions.flatMap(\.options) + options).filter { seen.insert($0.name).inserted }
    }

    /// Reads the words that follow the command's name.
    func parse(_ words: [String], environment: [String: String]) throws(CommandError) -> Request {
        guard ownSyntax == nil else {
            if let first = words.first, Arguments.helpWords.contains(first) { return .help }
            return .run(actions[0], Invocation(operands: words, environment: environment))
        }
        // Options may stand before the action's name, so the words are first read with those of every action.
        let overview = Arguments(words, options: allOptions)
        if overview.asksForHelp { return .help }
        if let mistake = overview.mistake { throw .usage(mistake) }
        let (action, operands) = try chooseAction(overview.operands)
        guard action.accepts(operands) else {
            throw .usage("say \"\(usage(of: action))\", and quote a name that has spaces. --help shows the options.")
        }
        let arguments = Arguments(words, options: action.options + options)
        if let mistake = arguments.mistake { throw .usage(mistake) }
        return .run(action, Invocation(operands: operands, values: arguments.values, environment: environment))
    }

    /// Returns the action that the first word names, and the words that are left for it.
    func chooseAction(_ words: [String]) throws(CommandError) -> (action: Action, operands: [String]) {
        let unnamed = actions.first { $0.name == nil }
        if let unnamed, actions.count == 1 { return (unnamed, words) }
        let wanted = words.first?.lowercased() ?? Self.defaultAction
        if let action = actions.first(where: { $0.name == wanted }) { return (action, Array(words.dropFirst())) }
        if let unnamed, unnamed.accepts(words) { return (unnamed, words) }
        let known = actionNames.joined(separator: ", ")
        guard let word = words.first else { throw .usage("give one of these \(actionNoun): \(known).") }
        let advice = nearest(to: wanted, among: actionNames).map { " Did you mean \($0)?" } ?? ""
        throw .usage("\"tocsin \(name)\" has no \(String(reflecting: word)).\(advice) It has: \(known).")
    }
}
