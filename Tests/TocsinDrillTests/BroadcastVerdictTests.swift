import Testing

@testable import TocsinDrill

/// In the sample history a node is killed at 1,000 ms.
struct BroadcastVerdictTests {
    private func fanOut(planting flaw: (inout [[Int]]) -> Void = { _ in }) -> Verdict {
        var arrivals = (0..<100).map { [800 + $0 * 5] }
        flaw(&arrivals)
        var history = History.sample
        history.broadcast = History.Broadcast(twicePercentLimit: 5, arrivals: arrivals)
        return Verdict(history)
    }

    private func paging(_ arrivals: [Int], acknowledgedAt: Int? = 10_600, end: Int = 22_000) -> Verdict {
        var history = History.sample
        history.duration = end
        history.forbidsRepeats = true
        history.broadcast = History.Broadcast(repeatSeconds: 5, arrivals: [arrivals], acknowledgedAt: acknowledgedAt)
        return Verdict(history)
    }

    @Test func aCleanFanOutIsKept() {
        let verdict = fanOut()
        #expect(verdict.broken == [] && verdict.broadcast?.reachedBeforeFault == 41)
    }

    @Test func oneDeviceLeftOutBreaksAFanOut() {
        let verdict = fanOut { $0[99] = [] }
        #expect(verdict.neverPushed == 1)
        #expect(verdict.broken == ["Devices that never got the broadcast: 1 of 100."])
    }

    @Test(arguments: [(4, true), (5, false)]) func repeatsMustStayUnderTheShare(count: Int, isKept: Bool) {
        let verdict = fanOut { for device in 0..<count { $0[device] += [2_000, 3_000] } }
        #expect(verdict.pushedTwice == count && verdict.isKept == isKept)
    }

    @Test func aFaultAfterTheFanOutShowsNothing() {
        #expect(!fanOut { $0 = $0.map { _ in [900] } }.isKept)
    }

    @Test func aPagesRepeatsAreNotPushedTwice() {
        let verdict = paging([400, 5_500, 10_400])
        #expect(verdict.broken == [] && verdict.pushedTwice == 0)
        #expect(verdict.broadcast?.longestSilenceMilliseconds == 5_100)
    }

    @Test func pagingMustOutliveTheOwnerAndLastUntilItIsAcknowledged() {
        let stopped = ["Devices whose paging stopped before an acknowledgement: 1 of 1."]
        #expect(paging([400], acknowledgedAt: 7_000).broken == stopped)
        #expect(paging([400, 5_400], acknowledgedAt: nil).broken == stopped)
    }

    @Test func onlyARepeatOnItsWayMayFollowTheAcknowledgement() {
        #expect(paging([400, 5_400, 10_700]).isKept)
        #expect(paging([400, 5_400, 10_400, 15_400]).broken == ["Devices paged after the acknowledgement: 1 of 1."])
    }

    @Test func aShortSilenceShowsNothing() {
        #expect(!paging([400, 5_400, 10_400], end: 14_000).isKept)
    }
}
