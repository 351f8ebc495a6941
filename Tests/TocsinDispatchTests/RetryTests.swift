import Testing
import TocsinDispatch

@Suite struct RetryTests {
    @Test func theOwnerAloneSendsAndOnlyOnce() throws {
        let trio = try Trio()
        try trio.publish("m")
        try trio.run(seconds: 60)
        #expect(trio.sends == [Trio.Send(node: 0, message: "m", recipient: 1, second: 0)])
    }

    @Test func theFirstRetryComesWithinTwoSecondsAndLaterOnesBackOff() throws {
        let trio = try Trio()
        trio.provider = { ($0.second < 10 ? .deferred(retryAfter: nil) : .delivered, 0) }
        try trio.publish("m")
        try trio.run(seconds: 60)
        #expect(trio.sends.map(\.second) == [0, 1, 3, 7, 15])
        #expect(Set(trio.senders) == [0])
    }

    @Test func aProvidersRequestToWaitIsObeyedByEveryNode() throws {
        let trio = try Trio()
        trio.provider = { ($0.second == 0 ? .deferred(retryAfter: .seconds(90)) : .delivered, 0) }
        try trio.publish("m")
        try trio.run(seconds: 120)
        #expect(trio.sends.map(\.second) == [0, 90])
        #expect(trio.senders == [0, 0])
    }

    @Test func aFailingDeviceHoldsUpNobodyAndMissesNothing() throws {
        let trio = try Trio(recipients: [1, 2])
        let names = (0..<100).map { "m\($0)" }
        trio.provider = { ($0.recipient == 1 && $0.second < 5 ? .deferred(retryAfter: nil) : .delivered, 0) }
        for name in names { try trio.publish(name) }
        try trio.run(seconds: 3)
        #expect(trio.sends.filter { $0.recipient == 2 }.map(\.message) == names)
        try trio.run(seconds: 20)
        #expect(trio.sends.filter { $0.recipient == 1 && $0.second >= 5 }.map(\.message).sorted() == names.sorted())
    }

    @Test func aRetryHoldsBackOnlyMessagesWithItsKey() throws {
        let trio = try Trio()
        trio.provider = { ($0.message == "first" && $0.second == 0 ? .deferred(retryAfter: nil) : .delivered, 0) }
        try trio.publish("first", orderingKey: 1)
        try trio.publish("second", orderingKey: 1)
        try trio.publish("other", orderingKey: 2)
        try trio.run(seconds: 3)
        #expect(trio.sends.map(\.message) == ["first", "other", "first", "second"])
    }

    @Test func anAbandonedPushIsNotTriedAgain() throws {
        let trio = try Trio()
        trio.provider = { _ in (.abandoned, 0) }
        try trio.publish("m")
        try trio.run(seconds: 60)
        #expect(trio.senders == [0])
    }

    @Test func aDeviceLearnedOfLateGetsWhatFollowedItsSubscriptionAndNothingElse() throws {
        let trio = try Trio()
        let since = try trio.publish("before")
        try trio.publish("after")
        try trio.run(seconds: 5)
        try trio.subscribe(2, since: since)
        try trio.run(seconds: 30)
        #expect(trio.sends.filter { $0.recipient == 2 }.map(\.message) == ["after"])
    }
}
