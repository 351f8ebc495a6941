import TocsinHTTP
import TocsinMessaging
import TocsinModel
import TocsinUnicode

/// A publish's fields, each of which may come as a header or in the query, under several names.
struct NtfyParameters {
    private let request: HTTPRequest

    init(_ request: HTTPRequest) { self.request = request }

    /// The body is the text as it stands, even when it is labelled as a form, as curl labels everything.
    func draft() throws(Problem) -> MessageDraft {
        let sent = String(
            decoding: request.body.starts(with: [0xEF, 0xBB, 0xBF]) ? request.body[3...] : request.body[...],
            as: UTF8.self)
        var draft = MessageDraft(title: first(of: Self.title) ?? "", body: sent.withoutOuterSpaces)
        if draft.body.isEmpty { draft.body = first(of: Self.message)?.replacing("\\n", with: "\n") ?? "triggered" }
        // Browsers and proxies send a Priority header of their own, such as "u=3, i" (RFC 9218).
        if let text = first(of: Self.priority, ignoring: { $0.hasPrefix("u=") || $0 == "i" }) {
            guard let priority = Priority.parse(text) else {
                throw .invalid("priority", "The priority must be from 1 to 5, or min, low, default, high or urgent.")
            }
            draft.priority = priority
        }
        draft.tags =
            first(of: Self.tags)?.split(separator: ",").map { String($0).withoutOuterSpaces }.filter { !$0.isEmpty }
            ?? []
        draft.url = first(of: Self.click)
        draft.key = first(of: Self.sequenceID)
        switch first(of: Self.delay).map(DelayText.init) {
        case .after(let seconds)??: draft.delaySeconds = seconds
        case .at(let time)??: draft.deliverAt = time
        case nil?:
            throw .invalid("delay", "The delay must be a span such as 90s or 1h30m, Unix seconds, or an RFC 3339 time.")
        case nil: break
        }
        return draft
    }

    private static let message = ["x-message", "message", "m"]
    private static let title = ["x-title", "title", "t"]
    private static let priority = ["x-priority", "priority", "prio", "p"]
    private static let tags = ["x-tags", "tags", "tag", "ta"]
    private static let sequenceID = ["x-sequence-id", "sequence-id", "sid"]
    private static let delay = ["x-delay", "delay", "x-at", "at", "x-in", "in"]
    private static let click = ["x-click", "click"]

    /// Headers come before the query, and an empty value counts as absent.
    private func first(of names: [String], ignoring isIgnored: (String) -> Bool = { _ in false }) -> String? {
        for name in names {
            if let value = request.headers[name], !value.isEmpty, !isIgnored(value) {
                return EncodedWords.decode(value)
            }
        }
        return names.lazy.compactMap { request.query[$0]?.withoutOuterSpaces }.first { !$0.isEmpty }
    }
}
