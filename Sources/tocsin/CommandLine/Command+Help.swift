extension Command {
    private static let helpWidth = 120
    private static let usageHeading = "Usage: "

    /// The answer to `--help`, without a final line break.
    var help: String {
        if let ownSyntax { return ownSyntax.help() }
        let indent = String(repeating: " ", count: Self.usageHeading.count)
        let lines = actions.filter { !$0.isHidden }.flatMap { usageLines(of: $0) }
        let sections = [Self.usageHeading + lines.joined(separator: "\n" + indent), details, optionTable, footer]
        return sections.filter { !$0.isEmpty }.joined(separator: "\n\n")
    }

    /// The command, the action and its operands, as in `tocsin user add NAME`.
    func usage(of action: Action) -> String {
        var words = ["tocsin", name]
        if let word = action.name { words.append(word == Self.defaultAction ? "[\(word)]" : word) }
        return (words + action.operands.map(\.usage)).joined(separator: " ")
    }

    /// An action's own options are spelled out, and `[OPTIONS]` stands for those that all actions have.
    private func usageLines(of action: Action) -> [String] {
        var parts = action.options.map { "[\($0.usage)]" }
        if !options.isEmpty { parts.append("[OPTIONS]") }
        var lines = [usage(of: action)]
        for part in parts {
            let last = lines.count - 1
            if Self.usageHeading.count + lines[last].count + 1 + part.count <= Self.helpWidth {
                lines[last] += " " + part
            } else {
                lines.append("    " + part)
            }
        }
        return lines
    }

    private var optionTable: String {
        let rows = allOptions.map { option in
            (label: (option.shortSpelling.map { $0 + ", " } ?? "") + option.usage, summary: option.summary)
        }
        guard let width = rows.map(\.label.count).max() else { return "" }
        let lines = rows.map { "  " + $0.label.padded(to: width + 2) + $0.summary }
        return (["Options:"] + lines).joined(separator: "\n")
    }
}

extension Option {
    fileprivate var usage: String { placeholder.map { "\(spelling) \($0)" } ?? spelling }
}
