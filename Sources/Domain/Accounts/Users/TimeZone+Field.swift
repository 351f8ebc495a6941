import FoundationEssentials
import FoundationInternationalization
import TocsinModel
import TocsinUnicode

extension TimeZone {
    /// Reads a request's `timeZone`.
    package init(field text: String) throws(Problem) {
        guard text.utf8.count <= 64, let zone = TimeZone(identifier: text.withoutOuterSpaces) else {
            throw .invalid("field", "\"timeZone\" must be an IANA name, such as Europe/Berlin or UTC.")
        }
        self = zone
    }
}
