import TocsinModel
import TocsinUnicode

/// How a node that may be cut off acts on the absence of a write, such as a ping, a metric or a cancellation.
///
/// The other replicas may have that write, or may be gone. So the node waits, and then sends its message as unconfirmed.
package enum Unconfirmed {
    package static let patienceMilliseconds: Int64 = 60_000
    static let tag = "unconfirmed"
    static let titlePrefix = "Unconfirmed: "

    /// The body stays as it is, since a program may read it.
    package static func marked(_ draft: MessageDraft) -> MessageDraft {
        var marked = draft
        let title = titlePrefix + MessageIntake.title(draft.title, body: draft.body)
        marked.title = title.cut(toByteCount: MessageLimits.titleBytes)
        if draft.tags.count < MessageLimits.tagCount { marked.tags.append(tag) }
        return marked
    }
}
