import TocsinEventLoop
import TocsinModel
import TocsinRecords

package struct FeedPage: Sendable {
    package var changes: [FeedChange] = []
    /// Pages that are due again for this user. Only those who ask for them are given any.
    package var repeats: [PageRepeat] = []
    /// The messages that must make no sound for this user. They are listed only for those who ask for repeats.
    package var quietMessageIDs: Set<String> = []
    package var position: FeedPosition
    package var hasMore = false
    /// The user has joined or lost a topic.
    package var hasNewView = false
    /// Messages may have expired before the client saw them.
    package var hasGap = false
    /// No replica could be reached, so there may be changes that the page lacks.
    package var isIncomplete = false
    /// All pages that have the same object here have the same changes, no repeats and no quiet messages.
    package var encodings: SharedEncodings?

    package static func incomplete(at position: FeedPosition) -> FeedPage {
        FeedPage(position: position, isIncomplete: true)
    }

    /// Runs a read that may find its replicas out of reach, which only makes the page incomplete.
    @CoreActor
    mutating func addIfInReach(_ read: @CoreActor (inout FeedPage) async throws(Problem) -> Void) async throws(Problem)
    {
        do {
            try await read(&self)
        } catch {
            guard error.code == Problem.unavailableCode else { throw error }
            isIncomplete = true
        }
    }
}

/// Where the first reader of some changes leaves their bytes for the others who want them in the same format.
@CoreActor
package final class SharedEncodings {
    package var byFormat: [ObjectIdentifier: [UInt8]] = [:]
}
