import TocsinModel
import TocsinPaging

/// What another program posts, and the message that it stands for.
protocol HookPayload {
    func draft() throws(Problem) -> MessageDraft
    /// How the same notice is known when it is sent again.
    var repeatKey: RepeatKey { get }
}

extension HookPayload {
    /// With no id from the sender, the content alone decides.
    var repeatKey: RepeatKey { .recent("") }
}
