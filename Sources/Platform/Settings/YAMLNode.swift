/// What is wrong at a line of a file that somebody has written.
package struct FileMistake: Error, Hashable {
    package let line: Int
    package let text: String

    package init(line: Int, _ text: String) {
        self.line = line
        self.text = text
    }
}

/// A value in a YAML file, with its aliases and merges filled in. Scalars stay text, so `no`, `007` and `09:00` mean
/// what they say.
package struct YAMLNode: Sendable {
    package enum Content: Sendable {
        case scalar(String, isQuoted: Bool)
        case list([YAMLNode])
        /// In the order of the file, with merged pairs last. No key is there twice.
        case mapping([Pair])
    }

    package struct Pair: Sendable {
        package let key: String
        package let line: Int
        package let value: YAMLNode
    }

    package let line: Int
    package let content: Content

    /// Reads a file of one document. One that has none gives a null.
    package init(parsing bytes: [UInt8]) throws(FileMistake) {
        self = try YAMLTreeParser(try TypedYAML(bytes)).document()
    }

    init(line: Int, _ content: Content) {
        self.line = line
        self.content = content
    }

    package var isNull: Bool {
        guard case .scalar(let text, isQuoted: false) = content else { return false }
        return ["", "~", "null", "Null", "NULL"].contains(text)
    }
}
