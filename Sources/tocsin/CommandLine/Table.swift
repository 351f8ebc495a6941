/// Rows of text in aligned columns, for a terminal.
struct Table: CustomStringConvertible {
    private var rows: [[String]]

    init(headings: [String]) { rows = [headings] }

    mutating func add(_ cells: [String]) { rows.append(cells.map(\.printable)) }

    var description: String {
        let widths = rows[0].indices.map { column in rows.map { $0[column].count }.max() ?? 0 }
        let lines = rows.map { row in
            let cells = zip(row.dropLast(), widths).map { cell, width in cell.padded(to: width + 2) }
            return (cells + row.suffix(1)).joined()
        }
        return lines.map { $0 + "\n" }.joined()
    }
}

extension String {
    func padded(to width: Int) -> String { self + String(repeating: " ", count: Swift.max(0, width - count)) }

    /// The text with control characters replaced, so that text from elsewhere cannot drive a terminal.
    var printable: String {
        String(UnicodeScalarView(unicodeScalars.map { $0.isUnsafeInTerminal ? "\u{FFFD}" : $0 }))
    }
}

extension Unicode.Scalar {
    /// Control characters, line separators, and the marks that turn the rest of a line round.
    var isUnsafeInTerminal: Bool {
        properties.generalCategory == .control || (0x2028...0x202E).contains(value) || (0x2066...0x2069).contains(value)
    }
}
