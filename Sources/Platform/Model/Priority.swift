/// How urgent a message is, from 1, the least, to 5.
public enum Priority {
    public static let range = 1...5

    /// Reads a digit from 1 to 5, or a name that senders use for a priority or a severity, in any letter case.
    public static func parse(_ text: String) -> Int? { named(text) ?? named(text.trimmed.lowercased()) }

    private static func named(_ name: String) -> Int? {
        switch name {
        case "1", "min", "minimum", "lowest", "debug": 1
        case "2", "low": 2
        case "3", "default", "normal", "medium", "info", "notice": 3
        case "4", "high", "warn", "warning", "error": 4
        case "5", "max", "maximum", "highest", "urgent", "crit", "critical", "emergency", "fatal": 5
        default: nil
        }
    }
}
