import TocsinSettings

/// A command's words, sorted into options and operands.
///
/// A value is given as `--name value` or `--name=value`, and everything after `--` is an operand. Reading goes on past
/// a mistake, because help and completion must work on a line that is wrong or unfinished.
struct Arguments {
    static let helpWords = ["--help", "-h"]

    private(set) var operands: [String] = []
    /// The values of each option that was given, by its name. A flag has none.
    private(set) var values: [String: [String]] = [:]
    private(set) var asksForHelp = false
    /// What is wrong with the first word that is wrong.
    private(set) var mistake: String?
    /// The last word, if that is an option whose value has yet to come.
    private(set) var optionAwaitingValue: Option?

    private let options: [Option]
    private var unread: ArraySlice<String>

    init(_ words: [String], options: [Option]) {
        self.options = options
        unread = words[...]
        while let word = unread.popFirst() {
            if word == "--" {
                operands += unread
                break
            }
            read(word)
        }
    }

    private mutating func read(_ word: String) {
        if Self.helpWords.contains(word) {
            asksForHelp = true
        } else if word.hasPrefix("--") {
            readLongOption(word)
        } else if let option = options.first(where: { $0.shortSpelling == word }) {
            readValue(of: option, attached: nil)
        } else if let meant = options.first(where: { Self.isMisspelling(word, of: $0) }) {
            note("there is no option \(word). Say \(meant.spelling), or put -- before a text like that.")
        } else {
            operands.append(word)
        }
    }

    private mutating func readLongOption(_ word: String) {
        let spelling = String(word.prefix { $0 != "=" })
        let attached = word.firstIndex(of: "=").map { String(word[$0...].dropFirst()) }
        if let option = options.first(where: { $0.spelling == spelling }) {
            readValue(of: option, attached: attached)
        } else if spelling == "--password", options.contains(where: { $0.name == Option.passwordStdin.name }) {
            note("other users could see a password in a flag. Type it when asked, or use --password-stdin.")
        } else {
            let known = Set(options.map(\.spelling)).sorted()
            let meant = nearest(to: String(spelling.dropFirst(2)), among: options.map(\.name))
            let list = known.isEmpty ? "" : " There are: \(known.joined(separator: ", "))."
            note(
                "there is no option \(String(reflecting: spelling)) here."
                    + (meant.map { " Did you mean --\($0)?" } ?? "") + list)
        }
    }

    private mutating func readValue(of option: Option, attached: String?) {
        guard option.takesValue else {
            if attached != nil { note("\(option.spelling) takes no value.") }
            values[option.name] = []
            return
        }
        guard let value = attached ?? unread.popFirst() else {
            optionAwaitingValue = option
            return note("\(option.spelling) needs a value.")
        }
        if !value.isEmpty {
            values[option.name, default: []].append(value)
        } else if !option.mayBeEmpty {
            note("\(option.spelling) needs a value.")
        }
    }

    private mutating func note(_ text: String) { mistake = mistake ?? text }

    /// `-T` and `-title` would otherwise be published as a part of the text.
    private static func isMisspelling(_ word: String, of option: Option) -> Bool {
        option.takesValue && (word.lowercased() == option.shortSpelling || word == "-" + option.name)
    }
}
