extension SettingLayer {
    private static let prefix = "TOCSIN_"
    private static let clientVariables = ["TOCSIN_URL", "TOCSIN_TOKEN", "TOCSIN_HOME"]

    /// Reads the `TOCSIN_*` variables. An empty one counts as unset, since that is how templates leave one out.
    init(environment: [String: String]) throws(SettingsError) {
        for (variable, value) in environment.sorted(by: { $0.key < $1.key }) {
            guard variable.hasPrefix(Self.prefix), !value.isEmpty, !Self.clientVariables.contains(variable),
                !Self.isKubernetesServiceLink(variable, value: value)
            else { continue }
            var entry = try Self.entry(
                named: variable.dropFirst(Self.prefix.count), origin: Self.showablePrefix(of: variable),
                spell: Setting.variable)
            entry.text = value
            try addOnce(entry)
        }
    }

    /// Kubernetes gives each pod variables for every service in its namespace, such as `tocsin` or `tocsin-peers`.
    private static func isKubernetesServiceLink(_ variable: String, value: String) -> Bool {
        let words = variable.split(separator: "_")
        // Its `_PORT` holds a URL. A bare number is an operator's attempt to choose a port, which must not be ignored.
        if words.last == "PORT", ["tcp://", "udp://", "sctp://"].contains(where: value.hasPrefix) { return true }
        return zip(words, words.dropFirst()).contains { word, next in
            (word == "SERVICE" && (next == "HOST" || next == "PORT")) || (word == "PORT" && UInt16(next) != nil)
        }
    }
}
