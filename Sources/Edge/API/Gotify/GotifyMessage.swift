import TocsinHTTP
import TocsinModel
import TocsinText
import TocsinTopics

/// What a Gotify sender posts.
struct GotifyMessage {
    private struct Document: Decodable {
        @LenientText var title: String?
        @LenientText var message: String?
        @LenientText var priority: String?
        @Lenient var extras: GotifyExtras?
    }

    /// Gotify's priority for each of ours, as Apprise has them.
    private static let levels = [1: 0, 2: 3, 3: 5, 4: 8, 5: 10]

    let draft: MessageDraft
    /// On Gotify's scale.
    let priority: Int
    let extras: GotifyExtras?

    /// The body is JSON if it looks so, whatever its label, and otherwise a form. The query fills what it leaves out.
    init(_ request: HTTPRequest) throws(Problem) {
        let body = request.text.utf8
        let document = body.opensJSONObject ? try JSON.decodeLeniently(Document.self, from: body) : nil
        let form = document == nil ? FormFields(request) : nil
        func field(_ name: String) -> String? { form?[name] ?? request.query[name]?.unlessBlank }
        let title = document?.title ?? field("title")
        let text = document?.message ?? field("message")
        guard title != nil || text != nil else { throw .invalid("message", "Field 'message' is required") }
        extras = document?.extras
        priority = (document?.priority ?? field("priority")).flatMap(Self.level(of:)) ?? 5
        var draft = MessageDraft(clippingTitle: title, body: text, links: [extras?.notification?.click?.url])
        draft.priority = 1 + [1, 4, 8, 10].count { [priority] in priority >= $0 }
        if extras?.display?.contentType == "text/markdown" { draft.markdown = true }
        draft.attach(firstOf: [extras?.notification?.bigImageUrl])
        self.draft = draft
    }

    private static func level(of text: String) -> Int? {
        guard let number = Double(text) else { return Priority.parse(text).flatMap { levels[$0] } }
        return number.isNaN ? nil : Int(min(max(number, Double(Int32.min)), Double(Int32.max)))
    }
}
