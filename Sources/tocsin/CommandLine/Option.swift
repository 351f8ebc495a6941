import TocsinModel

/// A `--name VALUE` or a `--flag`. The parser, the help and the shell's completion all read this one declaration.
struct Option {
    /// The name without its dashes.
    let name: String
    /// What the help calls the value. A flag has none.
    let placeholder: String?
    let summary: String
    /// The short form, such as `t` for `-t`.
    let letter: Character?
    let suggestions: Suggestions
    /// Whether an empty value, which a script's unset variable gives, counts as no option. Otherwise it is an error.
    let mayBeEmpty: Bool

    init(
        _ name: String, _ placeholder: String?, _ summary: String, letter: Character? = nil,
        suggestions: Suggestions = .nothing, mayBeEmpty: Bool = false
    ) {
        self.name = name
        self.placeholder = placeholder
        self.summary = summary
        self.letter = letter
        self.suggestions = suggestions
        self.mayBeEmpty = mayBeEmpty
    }

    init(flag name: String, _ summary: String) { self.init(name, nil, summary) }

    var takesValue: Bool { placeholder != nil }

    /// The option as it is typed, without a value.
    var spelling: String { "--" + name }

    var shortSpelling: String? { letter.map { "-\($0)" } }
}

/// The options that several commands share. A command declares its other options in its own file.
extension Option {
    static let url = Option("url", "URLS", "The nodes to call, separated by commas")
    static let json = Option(flag: "json", "Print JSON, one object a line")
    static let offline = Option(flag: "offline", "Read the local copy without asking a node")
    static let force = Option(flag: "force", "Also delete topics that other people use")
    static let role = Option(
        "role", "ROLE", "reader (the default), publisher or manager", suggestions: .cases(of: Role.self))
    static let yes = Option(flag: "yes", "Do not ask first")
    static let passwordStdin = Option(flag: "password-stdin", "Read the password from standard input")
}

/// What a shell offers for an operand, or for an option's value.
enum Suggestions: Equatable {
    case nothing
    case words([String])
    /// The names of the topics in the local copy.
    case topics

    static func cases<Choice: CaseIterable & RawRepresentable<String>>(of type: Choice.Type) -> Suggestions {
        .words(type.allCases.map(\.rawValue))
    }
}
