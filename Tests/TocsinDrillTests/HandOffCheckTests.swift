import Testing

@testable import TocsinDrill

/// The hand-off is at 8 s. One page is taken at 1 s, so its second step is due at 11 s.
struct HandOffCheckTests {
    private func faults(first: [Int] = [1_100], second: [Int] = [11_200], notices: [String] = ["a"]) -> [String] {
        var handOff = History.HandOff(at: 8_000)
        handOff.pages = [.init(span: History.Span(start: 1_000, end: 1_050), arrivals: [first, second])]
        handOff.notices = notices.map { History.Push(message: $0, at: 9_000) }
        return handOff.faults(by: 30_000)
    }

    @Test func eachStepMustReachWhoeverIsOnCallThenAndInTime() {
        #expect(faults() == [])
        #expect(
            faults(first: [1_100, 11_200], second: []) == [
                "Page 1 did not reach whoever was on call in time for step 2."
            ])
        #expect(faults(second: [17_000]) == ["Page 1 did not reach whoever was on call in time for step 2."])
        #expect(faults(second: [1_100, 11_200]) == ["Page 1 reached somebody who was not on call."])
    }

    @Test(arguments: [[], ["a", "b"]]) func theShiftMustBeAnnouncedOnce(notices: [String]) {
        #expect(faults(notices: notices) == ["The one who took over got \(notices.count) notices of their shift."])
    }
}
