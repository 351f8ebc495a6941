import Glibc
import TocsinEventLoop
import TocsinModel

/// What an action was given, and where its results go.
@CoreActor
struct Invocation {
    let arguments: Arguments
    let operands: [String]
    let environment: [String: String]

    func client(as identity: OperatorClient.Identity) throws -> OperatorClient {
        try OperatorClient(arguments: arguments, environment: environment, as: identity)
    }

    /// Prints a sentence, or the value with `--json`.
    func report(_ value: some Encodable, _ sentence: String) { report(value, lines: [sentence]) }

    func report(_ value: some Encodable, lines: [String]) {
        Terminal.output.write(arguments.has("json") ? Self.line(value) : lines.map { $0.printable + "\n" }.joined())
    }

    /// Prints a table, or a line for each item with `--json`.
    func list<Item: Encodable>(_ items: [Item], headings: [String], cells: (Item) -> [String]) {
        guard !arguments.has("json") else { return Terminal.output.write(items.map(Self.line).joined()) }
        var table = Table(headings: headings)
        for item in items { table.add(cells(item).map { $0.isEmpty ? "-" : $0 }) }
        Terminal.output.write(table.description)
    }

    /// Asks only somebody at a terminal.
    func confirm(_ question: String) throws {
        guard !arguments.has("yes"), isatty(STDIN_FILENO) == 1 else { return }
        Terminal.errors.write("\(question.printable) This cannot be undone. [y/N] ")
        guard ["y", "yes"].contains(readLine()?.lowercased()) else { throw CommandError("nothing was deleted.") }
    }

    /// The value of an option that names one of some cases.
    func choice<Choice: CaseIterable & RawRepresentable<String>>(_ option: String) throws -> Choice? {
        guard let text = arguments[option] else { return nil }
        guard let choice = Choice(rawValue: text.lowercased()) else {
            let known = Choice.allCases.map(\.rawValue).joined(separator: ", ")
            throw CommandError.usage("--\(option) must be one of: \(known).")
        }
        return choice
    }

    /// JSON allows some characters that a terminal would act on. They can only be inside strings, and are escaped.
    static func line(_ value: some Encodable) -> String {
        String(decoding: JSON.encode(value), as: UTF8.self).unicodeScalars.map {
            $0.isUnsafeInTerminal ? "\\u" + String($0.value + 0x10000, radix: 16).dropFirst() : String($0)
        }.joined() + "\n"
    }
}
