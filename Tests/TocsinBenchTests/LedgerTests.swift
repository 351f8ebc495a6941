import Testing

@testable import TocsinBench

struct LedgerTests {
    private let ledger = Ledger(run: 7, readerCount: 2, orderedTopicCount: 1)

    private func publish() -> Marker {
        let marker = ledger.sending(intendedAt: 0)
        ledger.answered(marker.number, isAccepted: true)
        return marker
    }

    private func deliver(_ markers: Marker..., to reader: Int) {
        for marker in markers { ledger.arrived(marker, at: reader, time: 5) }
    }

    @Test func aLossARepeatAndASwapAreEachCounted() {
        let (first, second) = (publish(), publish())
        deliver(second, first, to: 0)
        deliver(first, first, to: 1)
        #expect((ledger.delivered, ledger.owed, ledger.repeated, ledger.reordered) == (3, 1, 1, 1))
    }

    @Test func messagesInFlightTogetherHaveNoOrder() {
        let (first, second) = (ledger.sending(intendedAt: 0), ledger.sending(intendedAt: 0))
        deliver(second, to: 0)
        for marker in [first, second] { ledger.answered(marker.number, isAccepted: true) }
        deliver(first, to: 0)
        deliver(second, first, to: 1)
        #expect((ledger.owed, ledger.outstanding, ledger.reordered) == (0, 0, 0))
    }

    @Test func aRefusedMessageIsNotOwedAndAnotherRunsIsIgnored() {
        ledger.answered(ledger.sending(intendedAt: 0).number, isAccepted: false)
        deliver(Marker(run: 8, number: 0), Marker(run: 7, number: 1), to: 0)
        #expect((ledger.delivered, ledger.owed, ledger.outstanding) == (0, 0, 0))
    }

    @Test func latencyRunsFromTheIntendedTime() {
        ledger.arrived(ledger.sending(intendedAt: 1_000), at: 0, time: 1_100)
        #expect(ledger.latencies.greatest == 100)
    }

    @Test(arguments: [0.5, 0.99, 0.999]) func quantilesAreWithinAHundredth(fraction: Double) throws {
        var histogram = Histogram()
        for value in 1...100_000 { histogram.record(value * 1_000) }
        #expect((1...1.01).contains(Double(try #require(histogram.quantile(fraction))) / (fraction * 1e8)))
    }
}
