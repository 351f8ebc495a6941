import Testing
import TocsinModel

struct ShapeTests {
    private static let time = Timestamp(milliseconds: 1500)
    private let plain = Message(id: "m", topicId: "t", body: "a/b", createdAt: time)

    private func text(_ value: some Encodable) -> String {
        String(decoding: JSON.encode(value), as: UTF8.self)
    }

    @Test func aMessageKeptForEverHasANullExpiry() {
        let expected = """
            {"body":"a/b","createdAt":"1970-01-01T00:00:01.500Z","expiresAt":null,"id":"m","priority":3,"tags":[],\
            "title":"","topicId":"t","type":0}
            """
        #expect(text(plain) == expected)
        #expect(plain.json.sorted() == expected.utf8.sorted())
    }

    @Test func bothEncodingsOfAMessageAgreeAndStayOnOneLine() throws {
        let awkward = String(String.UnicodeScalarView((0..<0x2100).compactMap(Unicode.Scalar.init))) + "🔔\u{2029}"
        let message = Message(
            id: "m", topicId: "t", type: .min, title: "\"", body: awkward, createdAt: Self.time, expiresAt: Self.time,
            priority: 5, tags: ["a", "\\"], url: "https://example.com/", key: "k", state: .firing, repeatSeconds: 60)
        for json in [message.json, JSON.encode(message)] {
            let decoded = try JSON.decode(Message.self, from: json)
            #expect(decoded == message && decoded.body.utf8.elementsEqual(awkward.utf8))
            #expect(!String(decoding: json, as: UTF8.self).unicodeScalars.contains { Character($0).isNewline })
        }
        #expect(!message.json.contains(0x7F))
    }

    @Test func theWriterPlacesCommas() {
        var writer = JSONWriter()
        writer.beginArray()
        writer.beginObject()
        writer.endObject()
        writer.beginObject()
        writer.field("a", true)
        writer.key("b")
        writer.raw(Array("[1]".utf8))
        writer.endObject()
        writer.null()
        writer.endArray()
        #expect(writer.bytes == Array(#"[{},{"a":true,"b":[1]},null]"#.utf8))
    }

    @Test func theLastPageHasANullNext() throws {
        #expect(text(Page(items: [1])) == #"{"items":[1],"next":null}"#)
        #expect(try JSON.decode(Page<Int>.self, from: JSON.encode(Page(items: [1], next: "n"))).next == "n")
    }

    @Test func everyKindOfChangeRoundTrips() throws {
        let acknowledgement = Acknowledgement(topicId: "t", messageId: "m", userId: "u", userName: "Ada", at: Self.time)
        let page = SyncPage(
            changes: [
                Change(kind: .topic, id: "t", version: "1", data: .topic(Topic(id: "t", name: "alerts"))),
                Change(kind: .message, id: "m", version: "2", data: .message(plain)),
                Change(kind: .read, id: "m", version: "3", data: .read(ReadMark(topicId: "t", messageId: "m"))),
                Change(kind: .ack, id: "m", version: "4", data: .ack(acknowledgement)),
                Change(kind: .topic, id: "t", version: "5", deleted: true),
            ], cursor: "c", more: true)
        #expect(try JSON.decode(SyncPage.self, from: JSON.encode(page)) == page)
        #expect(text(page.changes[4]) == #"{"deleted":true,"id":"t","kind":"topic","version":"5"}"#)
    }

    @Test func aChangeFromANewerServerDecodes() throws {
        let json = Array(#"{"kind":"poll","id":"p","version":"1","data":[1]}"#.utf8)
        #expect(try JSON.decode(Change.self, from: json) == Change(kind: .unknown("poll"), id: "p", version: "1"))
    }

    @Test func rolesRankByWhatTheyAllow() {
        #expect([Role.manager, .reader, .publisher].sorted() == [.reader, .publisher, .manager])
    }

    @Test func numbersOutsideJSONStillEncode() {
        #expect(text([Double.infinity, .nan]) == #"["Infinity","NaN"]"#)
    }
}
