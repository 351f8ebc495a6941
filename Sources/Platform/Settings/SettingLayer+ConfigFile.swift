extension SettingLayer {
    /// Reads a YAML mapping of settings. A key without a value counts as unset.
    init(configFile path: String, namedBy origin: String) throws(SettingsError) {
        let bytes: [UInt8]
        do {
            bytes = try readFile(at: path)
        } catch {
            throw SettingsError("\(origin) '\(path)': \(error)")
        }
        for pair in try YAMLMapping(parsing: bytes, fileName: path).pairs {
            let origin = "\(path), line \(pair.line): '\(Self.showablePrefix(of: pair.key))'"
            var entry = try Self.entry(named: pair.key, origin: origin) { "'\($0)'" }
            guard entry.setting.name != Setting.configName else {
                throw SettingsError("\(origin): one configuration file cannot name another")
            }
            switch pair.value {
            case .null:
                continue
            case .scalar(let text):
                entry.text = text
            case .list(let items) where entry.setting.kind == .list:
                entry.text = items.joined(separator: ",")
            case .list, .nested:
                let expected = entry.setting.kind == .list ? "a list of plain values" : "a single value"
                throw SettingsError("\(origin): expected \(expected); put quotes around one that has brackets")
            }
            guard !"“”‘’„".contains(entry.text.first ?? " ") else {
                throw SettingsError("\(origin): the value has curly quotes. Use straight ones, or none")
            }
            try addOnce(entry)
        }
    }
}
