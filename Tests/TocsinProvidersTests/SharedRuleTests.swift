import Testing

@testable import TocsinDelivery
@testable import TocsinProviders

struct SharedRuleTests {
    @Test func retryAfterIsSecondsOrAFutureDate() {
        let now: Int64 = 784_111_770_000
        #expect(RetryAfter.parse("120", now: now) == .seconds(120))
        for date in ["Sun, 06 Nov 1994 08:49:37 GMT", "Sunday, 06-Nov-94 08:49:37 GMT", "Sun Nov  6 08:49:37 1994"] {
            #expect(RetryAfter.parse(date, now: now) == .seconds(7))
        }
        for text in [nil, "", "-1", "soon", "99999999999999999999", "Thu, 06 Jan 1994 08:49:37 GMT"] {
            #expect(RetryAfter.parse(text, now: now) == nil)
        }
    }

    @Test func theBodyIsCutBeforeTheTitle() {
        func fit(_ title: String, _ body: String, _ limit: Int) -> String {
            String(
                decoding: PushText.fit(title: title, body: body, limit: limit) { Array("\($0)|\($1)".utf8) },
                as: UTF8.self)
        }
        #expect(fit("title", "abcdefgh", 14) == "title|abcdefgh")
        #expect(fit("title", "abcdefgh", 13) == "title|abcd…")
        #expect(fit("title", "👩‍👩‍👧👩‍👩‍👧", 41) == "title|👩‍👩‍👧…")
        #expect(fit("long title", "abcdefgh", 11) == "long…|…")
        #expect(fit("long title", "", 8) == "long…|")
    }

    @Test func refusalsDisableDevicesOnlyWhileTheyAreNotTheBulk() {
        var rule = DisablingGuard()
        #expect((0..<5).filter { _ in rule.mayDisable("a") }.isEmpty)
        rule.accepted()
        #expect(["a", "b"].map { rule.mayDisable($0) } == [true, false])

        for _ in 0..<1_000 { rule.accepted() }
        #expect((0..<1_000).filter { rule.mayDisable("\($0)") }.count == DisablingGuard.rememberedAnswerLimit / 2)
    }

    @Test func afterAPauseOneCallerAsksForTheRest() {
        let refusal = ProviderAnswer(.misconfigured, "refused")
        var pause = RefusalPause()
        pause.refused(refusal, at: .zero)
        #expect([9, 10, 11, 20].map { pause.standingAnswer(at: .seconds($0)) } == [refusal, nil, refusal, nil])
        pause.end()
        #expect(pause.standingAnswer(at: .seconds(21)) == nil)
    }
}
