extension SettingLayer {
    /// Reads `--name value` and `--name=value`. A repeated flag adds to a list, and replaces any other value.
    init(arguments: [String]) throws(SettingsError) {
        var rest = arguments[...]
        while let argument = rest.popFirst() {
            guard argument.hasPrefix("-") else {
                // The word is not repeated, because it may be a misplaced secret.
                throw SettingsError(
                    "Argument \(rest.startIndex) after 'serve' belongs to no flag. Write each setting as "
                        + "--name value, and a list with commas and no spaces.")
            }
            let flag = argument.prefix { $0 != "=" }
            let origin = Self.showablePrefix(of: flag)
            var entry = try Self.entry(named: flag.drop { $0 == "-" }, origin: origin, spell: Self.spellAsFlag)
            guard entry.setting.kind != .secret || entry.isPath else {
                let variable = Setting.variable(for: entry.setting.name)
                throw SettingsError(
                    "\(origin) is refused, because every user of this machine can read a process's flags. "
                        + "Set \(variable), or put the path of a file that holds it in \(variable)_FILE.")
            }
            if flag.endIndex < argument.endIndex {
                entry.text = String(argument[flag.endIndex...].dropFirst())
            } else if let value = rest.popFirst(), !value.hasPrefix("--") {
                entry.text = value
            } else {
                throw SettingsError("\(origin) needs a value: \(entry.isPath ? "FILE" : entry.setting.placeholder)")
            }
            if entry.setting.kind == .list, let earlier = entries[entry.setting.name] {
                entry.text = "\(earlier.text),\(entry.text)"
            }
            entries[entry.setting.name] = entry
        }
    }

    private static func spellAsFlag(_ name: String) -> String {
        let isSecret = Setting.all.contains { $0.name == name && $0.kind == .secret }
        return isSecret ? "the variable \(Setting.variable(for: name))" : "--\(name)"
    }
}
