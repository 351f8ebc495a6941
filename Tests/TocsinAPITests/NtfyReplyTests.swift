import Testing
import TocsinEventLoop
import TocsinInMemory
import TocsinModel
import TocsinPaging

@testable import TocsinAPI

@CoreActor
struct NtfyReplyTests {
    @Test(arguments: [
        #"{"body": "Disk \"full\"\n\u2028é"}"#,
        #"{"title": "Only a title", "priority": 5, "key": "db"}"#,
        """
        {"title": "T", "body": "B", "tags": ["a", "b"], "url": "https://example.com/", "markdown": true,
         "icon": "https://example.com/i.png", "attachment": {"name": "a.log", "url": "https://example.com/a.log"},
         "actions": [{"action": "view", "label": "Open", "url": "https://example.com/"}]}
        """,
    ])
    func aPublishIsAnsweredWithWhatStreamsSayOfIt(json: String) async throws {
        let node = try await LoneNode()
        let draft = try MessageDraft(json: Array(json.utf8))
        let publication = try await node.publish(draft, to: "alerts", as: try await node.user("ann"))

        let reply = NtfyEvent(draft, publishedAs: publication, topic: "alerts").json()
        let streamed = NtfyEvent(try #require(EncodedMessage(publication.json)), topic: "alerts").json()
        #expect(String(decoding: reply, as: UTF8.self) == String(decoding: streamed, as: UTF8.self))
    }
}
