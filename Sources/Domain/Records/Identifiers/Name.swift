import TocsinModel
import TocsinUnicode

/// A user's or a topic's name: as it was typed, and as it is compared.
package struct Name {
    package static let characterLimit = 128
    static let byteLimit = 4096

    package let text: String
    package let folded: String

    package init(_ typed: String, of what: String) throws(Problem) {
        text = typed.withoutOuterSpaces
        guard text.utf8.count <= Self.byteLimit, text.count <= Self.characterLimit else {
            throw .invalid("name", "The name of a \(what) may have at most \(Self.characterLimit) characters.")
        }
        folded = text.folded.withoutOuterSpaces
        guard !folded.isEmpty else { throw .invalid("name", "The name of a \(what) cannot be empty.") }
    }
}
