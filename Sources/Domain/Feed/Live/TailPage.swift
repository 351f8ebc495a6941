import TocsinEventLoop
import TocsinRecords
import TocsinReplication

/// What a tail has read in one go. Followers who want the same part of it are given the same changes.
@CoreActor
final class TailPage {
    struct Part {
        let read: SourcePage
        let encodings: SharedEncodings
    }

    private struct Selection: Hashable {
        let scopes: [Scope]
        /// Nil for a follower who has seen nothing of the page.
        let heads: Heads?
    }

    let owner: UserID
    let log: LogPage
    let scopes: [Scope]
    /// Nil if no follower wants repeats, or everything rings for everybody.
    let ringing: Ringing?
    private var whole: Part?
    private var parts: [Selection: Part] = [:]
    private var messages: [Dot: FeedChange] = [:]

    init(_ log: LogPage, of owner: UserID, ringing: Ringing?) {
        self.owner = owner
        self.log = log
        self.ringing = ringing
        scopes = log.scopes
    }

    /// What is new in it to a follower of a source, whose heads cover all of that source before the page.
    func part(for source: FeedView.Source, at heads: Heads) -> Part? {
        let isAhead = heads != log.after && !log.after.covers(heads)
        guard !isAhead || !heads.covers(log.through) else { return nil }
        let hasSeenSome = isAhead && log.overlaps(heads)
        if !hasSeenSome, scopes.allSatisfy(source.includes) {
            if whole == nil { whole = part(of: log) }
            return whole
        }
        let selection = Selection(scopes: scopes.filter(source.includes), heads: hasSeenSome ? heads : nil)
        guard !selection.scopes.isEmpty else { return nil }
        if parts[selection] == nil {
            let start = selection.heads?.union(log.after) ?? log.after
            parts[selection] = part(of: log.narrowed(to: Set(selection.scopes), after: start))
        }
        return parts[selection]
    }

    /// Keeps only the records, which are all that a tail's memory is measured by.
    func forgetParts() {
        whole = nil
        parts = [:]
        messages = [:]
    }

    private func part(of log: LogPage) -> Part {
        Part(read: SourcePage(log, reusing: &messages), encodings: SharedEncodings())
    }
}
