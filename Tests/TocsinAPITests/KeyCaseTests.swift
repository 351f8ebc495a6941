import Testing
import TocsinModel

@testable import TocsinAPI

struct KeyCaseTests {
    @Test func anNtfyDocumentTakesKeysAsPowerShellWritesThem() throws {
        let json = Array(#"{"Topic":"t","Message":"disk full","Priority":5,"TAGS":[" a ",""]}"#.utf8)
        let document = try JSON.decode(NtfyDocument.self, from: json)
        #expect(document.fields == ["topic": "t", "message": "disk full", "priority": "5"])
        #expect(document.tags == ["a"])
    }

    @Test func aHookTakesKeysInAnyCase() throws {
        let draft = try GrafanaNotice(JSON.parse(Array(#"{"Title":"t","MESSAGE":"m"}"#.utf8)))
            .draft()
        #expect(draft.title == "t" && draft.body == "m")
    }
}
