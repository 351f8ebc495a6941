/// A command's arguments, checked against the options that it has.
struct Arguments {
    private(set) var positionals: [String] = []
    private var values: [String: [String]] = [:]
    private var flags: Set<String> = []

    /// `options` take a value, as `--name value` or `--name=value`. `flags` take none. Names are given without dashes.
    /// Everything after `--` is positional.
    ///
    /// - Parameters:
    ///   - letters: The options that also have a short form, as `-t`.
    ///   - optional: The options that count as absent when they are empty, as a script's unset variable makes them.
    init(
        _ arguments: [String], options: Set<String> = [], flags knownFlags: Set<String> = [],
        letters: [String: String] = [:], optional: Set<String> = []
    ) throws(CommandError) {
        var rest = arguments[...]
        while let typed = rest.popFirst() {
            let argument = letters[typed].map { "--" + $0 } ?? typed
            guard argument != "--" else {
                positionals += rest
                break
            }
            guard argument.hasPrefix("--") else {
                if let meant = letters[typed.lowercased()] ?? options.first(where: { "-" + $0 == typed }) {
                    throw .usage("there is no option \(typed). Say --\(meant), or put -- before a text like that.")
                }
                positionals.append(argument)
                continue
            }
            let parts = argument.dropFirst(2).split(separator: "=", maxSplits: 1, omittingEmptySubsequences: false)
            let name = String(parts[0])
            if knownFlags.contains(name), parts.count == 1 {
                flags.insert(name)
            } else if options.contains(name) {
                guard let value = parts.count == 2 ? String(parts[1]) : rest.popFirst(),
                    !value.isEmpty || optional.contains(name)
                else {
                    throw .usage("--\(name) needs a value.")
                }
                if !value.isEmpty { values[name, default: []].append(value) }
            } else {
                let known = options.union(knownFlags).sorted().map { "--" + $0 }.joined(separator: ", ")
                throw .usage("there is no option \(String(reflecting: "--" + name)) here. There are: \(known).")
            }
        }
    }

    subscript(option: String) -> String? { values[option]?.last }

    /// The values of an option that may be repeated.
    func all(_ option: String) -> [String] { values[option] ?? [] }

    func has(_ flag: String) -> Bool { flags.contains(flag) }
}
