import TocsinModel
import TocsinTopics

/// Where a subscription's stored messages begin.
struct NtfySince {
    /// Nil for none of them.
    var start: Replay.Start?

    init(_ text: String, now: Int64) throws(Problem) {
        let word = text.lowercased()
        if word == "none" {
            start = nil
        } else if word == "all" {
            start = .beginning
        } else if word == "latest" {
            start = .latest
        } else if !NtfyEventID.messageIDs(behind: text).isEmpty {
            start = .after(messageID: text)
        } else if let seconds = Int64(text) {
            start = .time(Timestamp(milliseconds: min(max(seconds, 0), .max / 1000) * 1000))
        } else if let time = Timestamp(parsing: text) {
            start = .time(time)
        } else if let seconds = TimeSpan.seconds(in: text) {
            start = .time(Timestamp(milliseconds: now - min(Int64(seconds), now / 1000) * 1000))
        } else {
            throw .invalid(
                "since", "\"since\" must be a message's id, Unix seconds, a span such as 10m, all, latest or none.")
        }
    }
}
