/// A file of comma-separated values, after RFC 4180, in which a spreadsheet takes no text for a formula, a number or a
/// date.
struct CSV {
    enum Cell {
        /// Words that may be anybody's.
        case text(String)
        case number(Int64?)
        /// As `2027-10-25`, which a spreadsheet is meant to read as a date.
        case date(String)

        static func count(_ count: Int) -> Cell { .number(Int64(count)) }
    }

    private static let months = [
        "january", "february", "march", "april", "may", "june", "july", "august", "september", "october", "november",
        "december",
    ]

    /// Without the byte-order mark, Excel reads the file in the machine's own charset.
    private(set) var text = "\u{FEFF}"

    init(headings: [String]) { add(headings.map(Cell.text)) }

    mutating func add(_ cells: [Cell]) {
        let fields = cells.map { cell in
            switch cell {
            case .text(let text): Self.field(for: text)
            case .number(let number): number.map { String($0) } ?? ""
            case .date(let date): date
            }
        }
        text += fields.joined(separator: ",") + "\r\n"
    }

    /// A spreadsheet that is set to split at semicolons ignores our quotes. So each part between two of those is
    /// guarded as a cell is, and line breaks and tabs become spaces.
    private static func field(for text: String) -> String {
        let breaks: [Unicode.GeneralCategory] = [.control, .lineSeparator, .paragraphSeparator]
        let line: [Unicode.Scalar] = text.unicodeScalars.map {
            breaks.contains($0.properties.generalCategory) ? " " : $0
        }
        var field = String.UnicodeScalarView()
        for (index, part) in line.split(separator: ";", omittingEmptySubsequences: false).enumerated() {
            if index > 0 { field.append(";") }
            if needsApostrophe(part) { field.append("'") }
            for scalar in part {
                if scalar == "\"" { field.append(scalar) }
                field.append(scalar)
            }
        }
        return field.contains { ",;\" ".unicodeScalars.contains($0) } ? "\"\(String(field))\"" : String(field)
    }

    private static func needsApostrophe(_ scalars: ArraySlice<Unicode.Scalar>) -> Bool {
        let rest = scalars.drop { $0.properties.isWhitespace || $0.properties.generalCategory == .format || $0 == "\"" }
        guard let first = rest.first else { return false }
        let signs: [Unicode.GeneralCategory] = [.decimalNumber, .mathSymbol, .currencySymbol, .dashPunctuation]
        if signs.contains(first.properties.generalCategory) || "@＠.,(#%'".unicodeScalars.contains(first) { return true }
        let text = String(String.UnicodeScalarView(rest)).lowercased()
        let word = text.prefix(while: \.isLetter)
        let after = text.dropFirst(word.count).drop { " -./".contains($0) }
        if after.isEmpty { return word == "true" || word == "false" }
        // The likes of "mar1" and "dec-03" would become dates.
        return after.first?.isNumber == true && word.count >= 3 && months.contains { $0.hasPrefix(word) }
    }
}
