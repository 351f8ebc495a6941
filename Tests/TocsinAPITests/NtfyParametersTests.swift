import Testing
import TocsinHTTP
import TocsinModel

@testable import TocsinAPI

struct NtfyParametersTests {
    private func draft(_ headers: [(String, String)] = [], query: String = "", body: [UInt8] = []) throws
        -> MessageDraft
    {
        let request = HTTPRequest(
            method: "POST", path: ["alerts"], query: QueryItems(query), headers: HTTPHeaders(headers), body: body,
            remoteHost: "127.0.0.1")
        return try NtfyDraft(request, body: request.text, now: Timestamp(milliseconds: 0)).draft
    }

    @Test(arguments: [
        ("Café", "Café"), ("=?UTF-8?B?Q2Fmw6k=?=", "Café"), ("=?iso-8859-1?q?Caf=E9_noir?=", "Café noir"),
        ("a =?utf-8?q?b?= =?utf-8?q?c?= d", "a bc d"), ("Why?  =?utf-8?x?b?=", "Why?  =?utf-8?x?b?="),
        ("=?utf-8?q?=F?=", "=?utf-8?q?=F?="), ("=?koi8-r?q?=E4=C1?=", "Да"), ("=?nope?q?a?=", "=?nope?q?a?="),
    ])
    func aTitleMayBeEncoded(header: String, title: String) throws {
        #expect(try draft([("Title", header)]).title == title)
    }

    @Test func aBrowsersOwnPriorityHeaderIsPassedOver() throws {
        #expect(try draft([("Priority", "u=3, i")], query: "p=HIGH").priority == 4)
    }

    @Test(arguments: ["view, 'open", "view, 'a' b, c", "view, a, b, c", "view, a, b, colour=red", "[1", "=,=", "'"])
    func anUnreadableActionIsLeftOutAndTheOneBeforeItKept(text: String) throws {
        #expect(try draft([("Actions", text)]).actions == nil)
        #expect(try draft([("Actions", "broadcast, Go; " + text)]).actions?.map(\.label) == ["Go"])
    }

    @Test func theBodyComesBeforeAParameterAndIsRepairedRatherThanRefused() throws {
        #expect(try draft(query: "m=other", body: [0xEF, 0xBB, 0xBF, 0x63, 0xE9, 0x0A]).body == "c\u{FFFD}")
        #expect(try draft(query: "m=a\\nb&tags=x,+y,").body == "a\nb")
        #expect(try draft(query: "tags=x,+y,") == MessageDraft(body: "triggered", tags: ["x", "y"]))
    }
}
