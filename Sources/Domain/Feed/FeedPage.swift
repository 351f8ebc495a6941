import TocsinModel
import TocsinRecords
import TocsinTopics

package struct FeedPage: Sendable {
    package var changes: [FeedChange] = []
    /// Pages that are due again for this user. Only those who ask for them are given any.
    package var repeats: [PageRepeat] = []
    /// The messages that must make no sound for this user. They are listed only for those who ask for repeats.
    package var quietMessageIDs: Set<String> = []
    package var position: FeedPosition
    package var hasMore = false
    /// The topics that the caller can see have changed, and the page is the first of a new start.
    package var isReset = false
    /// Messages may have expired before the client saw them.
    package var hasGap = false
    /// No replica could be reached, so there may be changes that the page lacks.
    package var isIncomplete = false

    package static func incomplete(at position: FeedPosition) -> FeedPage {
        FeedPage(position: position, isIncomplete: true)
    }
}
