import Testing

@testable import TocsinBench

@Suite struct RefusalTests {
    @Test func aMissingTokenIsExplainedByTheVariablesThatGiveOne() {
        let text = Refusal(status: 401, body: Array("Send a header.".utf8)).description
        #expect(text.contains("TOCSIN_TOKEN") && text.contains("TOCSIN_ADMIN_TOKEN"))
    }

    @Test func anyOtherRefusalIsInTheServersWords() {
        #expect(Refusal(status: 403, body: Array("Not yours.".utf8)).description == "403 Not yours.")
    }
}
