/// The changes since a cursor, or the first part of them.
public struct SyncPage: Codable, Equatable, Sendable {
    public var changes: [Change]
    /// Where to resume, on any node.
    public var cursor: String
    /// Another page is ready now.
    public var more: Bool
    /// The client must rebuild its state from this page on.
    public var reset: Bool
    /// Messages may have expired before the client saw them.
    public var gap: Bool
    /// Some topics' replicas are unreachable for now.
    public var incomplete: Bool

    public init(
        changes: [Change] = [], cursor: String, more: Bool = false, reset: Bool = false, gap: Bool = false,
        incomplete: Bool = false
    ) {
        self.changes = changes
        self.cursor = cursor
        self.more = more
        self.reset = reset
        self.gap = gap
        self.incomplete = incomplete
    }
}
