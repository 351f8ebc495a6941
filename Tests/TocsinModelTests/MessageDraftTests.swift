import Testing
import TocsinModel

struct MessageDraftTests {
    private func draft(_ json: String) throws(Problem) -> MessageDraft {
        try JSON.decode(MessageDraft.self, from: Array(json.utf8))
    }

    @Test(arguments: ["null", "\"\""])
    func nullsBlanksAndUnknownKeysAreIgnored(value: String) throws {
        let keys = ["type", "title", "body", "priority", "tags", "url", "key", "state", "repeatSeconds", "other"]
        #expect(try draft("{" + keys.map { "\"\($0)\":\(value)" }.joined(separator: ",") + "}") == MessageDraft())
    }

    @Test func aDraftRoundTrips() throws {
        let full = MessageDraft(
            type: .max, title: " t ", body: "b\n", priority: 1, tags: ["a,b"], url: "u", key: "k", state: .resolved,
            repeatSeconds: 5)
        #expect(try JSON.decode(MessageDraft.self, from: JSON.encode(full)) == full)
    }

    @Test(arguments: [
        ("4", 4), ("4.0", 4), ("\"4\"", 4), ("\"high\"", 4), ("\" HIGH \"", 4), ("\"warning\"", 4), ("\"urgent\"", 5),
        ("\"max\"", 5), ("\"critical\"", 5), ("\"default\"", 3), ("\"low\"", 2), ("\"min\"", 1),
    ])
    func aPriorityIsANumberOrAName(json: String, priority: Int) throws {
        #expect(try draft("{\"priority\":\(json)}").priority == priority)
    }

    @Test func valuesMayComeInAnotherType() throws {
        let decoded = try draft(#"{"type":"-7","title":true,"body":99.5,"key":12,"state":"FIRING","tags":"a, b,,"}"#)
        #expect(
            decoded == MessageDraft(type: -7, title: "true", body: "99.5", tags: ["a", "b"], key: "12", state: .firing))
        #expect(try draft(#"{"tags":["a",1,null],"body":18446744073709551615}"#).tags == ["a", "1"])
    }

    @Test(arguments: [
        ("priority", "0", "1 to 5"), ("priority", "\"loud\"", "1 to 5"), ("priority", "2.5", "1 to 5"),
        ("priority", "[]", "1 to 5"), ("type", "\"x\"", "whole number"), ("type", "1e30", "whole number"),
        ("repeatSeconds", "true", "whole number"), ("body", "{}", "a string"), ("title", "[]", "a string"),
        ("tags", "[[]]", "array of strings"), ("tags", "{}", "array of strings"), ("state", "\"ok\"", "firing or"),
    ])
    func anythingElseNamesTheFieldAndWhatIsAllowed(field: String, json: String, allowed: String) throws {
        let problem = try #require(throws: Problem.self) { try draft("{\"\(field)\":\(json)}") }
        #expect(problem.status == 400 && problem.code == "invalid_field")
        #expect(problem.detail.contains("'\(field)'") && problem.detail.contains(allowed))
    }
}
