import FoundationEssentials
import TocsinModel

/// Writes one line for each event, as readable text or as JSON. Safe to call from any thread.
///
/// Values may hold users' text: control characters are escaped, so a value can neither forge a line nor drive a
/// terminal. Never pass a secret.
package struct Logger: Sendable {
    package enum Level: String, CaseIterable, Sendable {
        case debug, info, warning, error
    }

    package enum Format: String, CaseIterable, Sendable {
        case text, json
    }

    package typealias Fields = KeyValuePairs<String, any CustomStringConvertible>

    /// A longer value is cut and marked with an ellipsis.
    static let valueScalarLimit = 1024

    private let enabled: Set<Level>
    private let format: Format
    private let output: @Sendable (String) -> Void

    /// `output` gets whole lines, each with its line feed.
    package init(level: Level, format: Format, output: @escaping @Sendable (String) -> Void) {
        enabled = Set(Level.allCases.drop { $0 != level })
        self.format = format
        self.output = output
    }

    package func isEnabled(_ level: Level) -> Bool { enabled.contains(level) }

    package func debug(_ message: String, _ fields: Fields = [:]) { log(.debug, message, fields) }
    package func info(_ message: String, _ fields: Fields = [:]) { log(.info, message, fields) }
    package func warning(_ message: String, _ fields: Fields = [:]) { log(.warning, message, fields) }
    package func error(_ message: String, _ fields: Fields = [:]) { log(.error, message, fields) }

    private func log(_ level: Level, _ message: String, _ fields: Fields) {
        guard enabled.contains(level) else { return }
        let time = Date().formatted(Date.ISO8601FormatStyle(includingFractionalSeconds: true))
        let values = fields.map { ($0.key, $0.value.description) }
        switch format {
        case .text:
            let pairs = values.map { " \($0)=\(Self.isBare($1) ? $1 : Self.quoted($1))" }
            output("\(time) \(level.rawValue.uppercased()) \(message)\(pairs.joined())\n")
        case .json:
            let pairs = [("time", time), ("level", level.rawValue), ("message", message)] + values
            output(Self.object(of: pairs) + "\n")
        }
    }

    private static func isBare(_ text: String) -> Bool {
        (1...valueScalarLimit).contains(text.utf8.count)
            && text.utf8.allSatisfy { (0x21...0x7E).contains($0) && $0 != UInt8(ascii: "\"") }
    }

    /// A JSON string, which serves the text format too.
    private static func quoted(_ text: String) -> String {
        var writer = JSONWriter(escaping: .terminal)
        writer.string(clipped(text))
        return String(decoding: writer.bytes, as: UTF8.self)
    }

    private static func object(of pairs: [(String, String)]) -> String {
        var writer = JSONWriter(escaping: .terminal)
        writer.beginObject()
        for (name, value) in pairs { writer.field(name, clipped(value)) }
        writer.endObject()
        return String(decoding: writer.bytes, as: UTF8.self)
    }

    private static func clipped(_ text: String) -> String {
        guard !text.unicodeScalars.dropFirst(valueScalarLimit).isEmpty else { return text }
        return String(text.unicodeScalars.prefix(valueScalarLimit)) + "…"
    }
}
