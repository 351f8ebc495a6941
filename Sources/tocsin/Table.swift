/// Rows of text in aligned columns, for a terminal.
struct Table: CustomStringConvertible {
    private var rows: [[String]]

    init(headings: [String]) { rows = [headings] }

    mutating func add(_ cells: [String]) { rows.append(cells.map(\.printable)) }

    var description: String {
        let widths = rows[0].indices.map { column in rows.map { $0[column].count }.max() ?? 0 }
        let lines = rows.map { row in
            zip(row, widths).enumerated().map { column, cell in
                column == row.count - 1 ? cell.0 : cell.0 + String(repeating: " ", count: cell.1 - cell.0.count + 2)
            }.joined()
        }
        return lines.map { $0 + "\n" }.joined()
    }
}

extension String {
    /// With control characters replaced, so that text from elsewhere cannot drive a terminal.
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
