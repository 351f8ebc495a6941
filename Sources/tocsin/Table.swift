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
        String(UnicodeScalarView(unicodeScalars.map { $0.properties.generalCategory == .control ? "\u{FFFD}" : $0 }))
    }
}
