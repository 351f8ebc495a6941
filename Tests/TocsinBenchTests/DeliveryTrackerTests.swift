import Testing

@testable import TocsinBench

struct DeliveryTrackerTests {
    private let tracker = DeliveryTracker(run: 7, readerCount: 2, orderedTopicCount: 1)

    private func publish() -> Marker {
        let marker = tracker.sending(intendedAt: 0)
        tracker.answered(marker.number, isAccepted: true)
        return marker
    }

    private func deliver(_ markers: Marker..., to reader: Int, time: Nanoseconds = 5) {
        var bytes = [UInt8](repeating: 0, count: markers.count * Marker.byteCount)
        for (index, marker) in markers.enumerated() { marker.write(into: &bytes, at: index * Marker.byteCount) }
        var scanner = MarkerScanner()
        tracker.read(bytes.span, with: &scanner, at: reader, time: time)
    }

    @Test func aLossARepeatAndASwapAreEachCounted() {
        let first = publish()
        let second = publish()
        deliver(second, first, to: 0)
        deliver(first, first, to: 1)
        #expect((tracker.delivered, tracker.owed, tracker.repeated, tracker.reordered) == (3, 1, 1, 1))
    }

    @Test func messagesInFlightTogetherHaveNoOrder() {
        let first = tracker.sending(intendedAt: 0)
        let second = tracker.sending(intendedAt: 0)
        deliver(second, to: 0)
        for marker in [first, second] { tracker.answered(marker.number, isAccepted: true) }
        deliver(first, to: 0)
        deliver(second, first, to: 1)
        #expect((tracker.owed, tracker.outstanding, tracker.reordered) == (0, 0, 0))
    }

    @Test func aRefusedMessageIsNotOwedAndAnotherRunsIsIgnored() {
        tracker.answered(tracker.sending(intendedAt: 0).number, isAccepted: false)
        deliver(Marker(run: 8, number: 0), Marker(run: 7, number: 1), to: 0)
        #expect((tracker.delivered, tracker.owed, tracker.outstanding) == (0, 0, 0))
    }

    @Test func latencyRunsFromTheIntendedTime() {
        deliver(tracker.sending(intendedAt: 1_000), to: 0, time: 1_100)
        #expect(tracker.latencies.total.greatest == 100)
    }

    @Test func aLongRunKeepsFewStretchesAndItsStallsShow() {
        var log = LatencyLog()
        log.record(1, at: 1)
        log.record(7, at: 30 * .second)
        #expect(log.stretchLength == 200 * .millisecond)
        #expect(log.stretches.map(\.p99) == [1] + repeatElement(0, count: 149) + [7])
        #expect(log.total.count == 2)
    }

    @Test(arguments: [0.5, 0.99, 0.999]) func quantilesAreWithinAHundredth(fraction: Double) throws {
        var histogram = Histogram()
        for value in 1...100_000 { histogram.record(value * 1_000) }
        #expect((1...1.01).contains(Double(try #require(histogram.quantile(fraction))) / (fraction * 1e8)))
    }
}
