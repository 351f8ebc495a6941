import TocsinModel
import TocsinReplication
import TocsinSettings
import TocsinUnicode

/// The keys of one mapping in the file. A key without a value counts as left out.
struct SetupFields {
    private(set) var place: SetupPlace
    private let noun: String

    /// Keys match in any letter case, and `time-zone` and `time_zone` are `timeZone`.
    ///
    /// - Parameter noun: What the mapping describes, with its article.
    init(_ pairs: [YAMLNode.Pair], line: Int, of noun: String, keys: [String]) throws(FileMistake) {
        self.noun = noun
        place = SetupPlace(line: line)
        for pair in pairs {
            let typed = pair.key.folded.filter { !"-_ ".contains($0) }
            guard let key = keys.first(where: { $0.lowercased() == typed }) else {
                let meant = keys.first { typed.hasPrefix($0.lowercased()) }
                let advice = meant.map { " Did you mean \"\($0)\"?" } ?? suggestion(for: pair.key, among: keys)
                throw FileMistake(
                    line: pair.line,
                    "\(quoted(pair.key)) is no key of \(noun).\(advice) Its keys are: \(keys.joined(separator: ", ")).")
            }
            if let earlier = place.pairs.updateValue(pair, forKey: key) {
                throw FileMistake(
                    line: pair.line, "\"\(key)\" is already on line \(earlier.line). Keep one of the two.")
            }
        }
    }

    init(_ pair: YAMLNode.Pair, of noun: String, keys: [String]) throws(FileMistake) {
        try self.init(try pair.value.pairs(of: noun), line: pair.line, of: noun, keys: keys)
    }

    init(_ item: YAMLNode, of noun: String, keys: [String]) throws(FileMistake) {
        try self.init(try item.pairs(of: noun), line: item.line, of: noun, keys: keys)
    }

    subscript(key: String) -> YAMLNode.Pair? { place.pairs[key].flatMap { $0.value.isNull ? nil : $0 } }

    func required(_ key: String) throws(FileMistake) -> YAMLNode.Pair {
        guard let pair = self[key] else {
            throw FileMistake(line: place.line(of: key), "\"\(key)\" is missing, and \(noun) needs it.")
        }
        return pair
    }
}

/// Users' text as an error shows it.
func quoted(_ text: String) -> String { "\"\(text.cut(toByteCount: 200))\"" }

/// A sentence with a space before it, or nothing when no candidate is close.
func suggestion(for typed: String, among candidates: [String]) -> String {
    nearest(to: typed.cut(toByteCount: 200), among: candidates).map { " Did you mean \(quoted($0))?" } ?? ""
}

extension YAMLNode {
    func pairs(of noun: String) throws(FileMistake) -> [Pair] {
        if case .mapping(let pairs) = content { return pairs }
        guard !isNull else { return [] }
        throw FileMistake(
            line: line, "Write \(noun) as lines of \"key: value\", with a space after the colon and no dash before.")
    }
}

/// Reads a key's value as each of the file's types.
extension YAMLNode.Pair {
    var isOff: Bool { ["off", "none", "never", "no", "false"].contains((try? text())?.lowercased()) }

    /// One value stands for a list of one.
    var items: [YAMLNode] {
        if case .list(let items) = value.content { items } else { [value] }
    }

    func text() throws(FileMistake) -> String {
        guard case .scalar(let text, _) = value.content else {
            throw needs("a single value. Put quotes around one that has brackets")
        }
        return text
    }

    /// A list, or names with commas between them.
    func names() throws(FileMistake) -> [String] {
        if case .scalar(let text, _) = value.content {
            return text.split(separator: ",").map { String($0).withoutOuterSpaces }
        }
        return try items.map { item throws(FileMistake) in
            guard case .scalar(let text, _) = item.content else { throw needs("a list such as [a, b]") }
            return text
        }
    }

    /// A number alone is refused, since `retention: 30` would be seconds to Tocsin and days to its writer.
    func seconds() throws(FileMistake) -> Int {
        let text = try text()
        guard let seconds = TimeSpan.seconds(in: text), seconds == 0 || text.contains(where: \.isLetter) else {
            throw needs("a length of time with its unit, such as 90s, 15m, 12h or 30d, not \(quoted(text))")
        }
        return seconds
    }

    func wholeNumber() throws(FileMistake) -> Int {
        guard let number = Int(try text()) else { throw needs("a whole number, in digits alone") }
        return number
    }

    func threshold(isShare: Bool) throws(FileMistake) -> Double {
        let text = try text()
        let isPercent = isShare && text.hasSuffix("%")
        guard let number = Double(String(text.dropLast(isPercent ? 1 : 0)).withoutOuterSpaces), number.isFinite else {
            throw needs("a number such as 2, 0.5 or 1500, not \(quoted(text)). Only a share may be in percent")
        }
        return isPercent ? number / 100 : number
    }

    func flag() throws(FileMistake) -> Bool {
        guard !isOff else { return false }
        guard ["true", "yes", "on"].contains(try text().lowercased()) else { throw needs("true or false") }
        return true
    }

    func priority() throws(FileMistake) -> Int {
        guard let priority = Priority.parse(try text()) else {
            throw needs("a number from 1 to 5, or min, low, default, high or urgent")
        }
        return priority
    }

    func choice<Choice: CaseIterable & RawRepresentable<String>>(of noun: String) throws(FileMistake) -> Choice {
        let text = try text()
        let typed = text.folded.filter { $0.isLetter || $0.isNumber }
        if let choice = Choice.allCases.first(where: { $0.rawValue.lowercased() == typed }) { return choice }
        let known = Choice.allCases.map(\.rawValue)
        throw FileMistake(
            line: line,
            "\(quoted(text)) is no \(noun).\(suggestion(for: typed, among: known)) "
                + "Give one of: \(known.joined(separator: ", ")).")
    }

    private func needs(_ what: String) -> FileMistake { FileMistake(line: line, "\(quoted(key)) needs \(what).") }
}
