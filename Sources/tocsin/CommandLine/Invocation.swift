import Glibc
import TocsinModel
import TocsinUnicode

/// What an action was given, and where its results go.
struct Invocation {
    var operands: [String] = []
    /// The values of each option that was given, by its name.
    var values: [String: [String]] = [:]
    /// The variables that are set and not empty.
    let environment: [String: String]

    /// The value that was given last.
    subscript(option: Option) -> String? { values[option.name]?.last }

    /// The values of an option that may be repeated.
    func all(_ option: Option) -> [String] { values[option.name] ?? [] }

    func has(_ option: Option) -> Bool { values[option.name] != nil }

    /// The value of an option that names one of an enum's cases.
    func choice<Choice: CaseIterable & RawRepresentable<String>>(_ option: Option) throws -> Choice? {
        guard let text = self[option] else { return nil }
        guard let choice = Choice(rawValue: text.lowercased()) else {
            let known = Choice.allCases.map(\.rawValue).joined(separator: ", ")
            throw CommandError.usage("\(option.spelling) must be one of: \(known).")
        }
        return choice
    }

    /// The value of an option that is a whole number. Digits may be grouped, as in 10,000.
    func number(_ option: Option, in range: ClosedRange<Int>) throws -> Int? {
        guard let text = self[option] else { return nil }
        let groups = text.withoutOuterSpaces.split(omittingEmptySubsequences: false) { $0 == "," || $0 == "_" }
        guard groups.dropFirst().allSatisfy({ $0.count == 3 }), let value = Int(groups.joined()), range.contains(value)
        else {
            throw CommandError.usage(
                "\(option.spelling) takes a whole number from \(range.lowerBound) to \(range.upperBound).")
        }
        return value
    }

    /// The value of an option that is a length of time.
    func seconds(_ option: Option) throws -> Int? { try self[option].map { try Seconds.parse($0, for: option) } }

    /// Prints a sentence, or the value with `--json`.
    func report(_ value: some Encodable, _ sentence: String) { report(value, lines: [sentence]) }

    func report(_ value: some Encodable, lines: [String]) {
        Terminal.output.write(has(.json) ? Self.jsonLine(value) : lines.map { $0.printable + "\n" }.joined())
    }

    /// Prints a table, or a line for each item with `--json`.
    func list<Item: Encodable>(_ items: [Item], headings: [String], cells: (Item) -> [String]) {
        guard !has(.json) else { return Terminal.output.write(items.map { Self.jsonLine($0) }.joined()) }
        var table = Table(headings: headings)
        for item in items { table.add(cells(item).map { $0.isEmpty ? "-" : $0 }) }
        Terminal.output.write(table.description)
    }

    /// Throws unless the user agrees to a deletion. Nobody is asked with `--yes`, or when the input is no terminal.
    func confirm(_ question: String) throws {
        guard !has(.yes), isatty(STDIN_FILENO) == 1 else { return }
        Terminal.errors.write("\(question.printable) This cannot be undone. [y/N] ")
        guard ["y", "yes"].contains(readLine()?.lowercased()) else { throw CommandError("nothing was deleted.") }
    }

    /// JSON allows some characters that a terminal would act on. They can only be inside strings, and are escaped.
    static func jsonLine(_ value: some Encodable) -> String {
        var writer = JSONWriter(escaping: .terminal)
        writer.encode(value)
        return String(decoding: writer.bytes, as: UTF8.self) + "\n"
    }
}
