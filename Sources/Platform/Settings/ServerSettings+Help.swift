extension ServerSettings {
    /// The flags of `tocsin serve`, with their dashes.
    package static var flags: [String] { Setting.all.filter { $0.kind != .secret }.map { "--" + $0.name } }

    /// The answer to `tocsin serve --help`, without a final line feed.
    package static var help: String {
        let table = Setting.all
        let flags = table.filter { $0.kind != .secret }.map {
            helpLine(
                "--\($0.name) \($0.placeholder)", $0.summary + ($0.defaultText.isEmpty ? "" : " (\($0.defaultText))"))
        }
        let secrets = table.filter { $0.kind == .secret }.map { helpLine(Setting.variable(for: $0.name), $0.summary) }
        return """
            Usage: tocsin serve [FLAGS]

            Runs one node. Each setting is a flag (--peer-listen), a variable (TOCSIN_PEER_LISTEN) and a key in the
            YAML file (peer-listen), in that order of precedence. Defaults are in parentheses.

            \(flags.joined(separator: "\n"))

            A secret is a variable or a key, never a flag. Add _FILE to its name to read it from a file.

            \(secrets.joined(separator: "\n"))
            """
    }

    private static func helpLine(_ usage: String, _ summary: String) -> String {
        "  " + usage + String(repeating: " ", count: max(2, 30 - usage.count)) + summary
    }
}
