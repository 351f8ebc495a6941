import TocsinModel
import TocsinReplication

/// One entry of an audit log. Its time is its record's stamp.
package struct StoredAuditEntry: FieldCodable {
    /// The description of an `Author`.
    package var authorID = ""
    /// Empty if it is to be looked up by the id, as `subject` may be too.
    package var authorName = ""
    package var action = ""
    package var subjectID: String?
    package var subject = ""
    package var topicID: TopicID?
    package var topicName = ""
    package var teamID: TeamID?
    package var teamName = ""
    package var detail = ""
    package var isFolded = false

    package init() {}

    package mutating func code(with coder: inout FieldCoder) throws(WireError) {
        try coder(&authorID)
        try coder(&authorName)
        try coder(&action)
        try coder(&subjectID)
        try coder(&subject)
        try coder(&topicID)
        try coder(&topicName)
        try coder(&teamID)
        try coder(&teamName)
        try coder(&detail)
        try coder(&isFolded)
    }
}

extension MessageSender: WireCodable {
    package init(from reader: inout ByteReader) throws(WireError) {
        self.init(name: try reader.text(), token: try reader.textUnlessEmpty())
    }

    package func write(to writer: inout ByteWriter) {
        writer.write(name)
        writer.write(token ?? "")
    }
}
