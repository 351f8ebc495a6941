import Testing
import TocsinDispatch

@Suite struct PostponementTests {
    /// Messages whose names begin with "low" are postponed until the given second.
    private func trio(postponingUntil end: Int64) throws -> Trio {
        let trio = try Trio()
        trio.provider = {
            ($0.message.hasPrefix("low") && $0.second < end ? .postponed(.seconds(end - $0.second)) : .delivered, 0)
        }
        return trio
    }

    @Test func aPostponedMessageIsOfferedAgainByTheSameNode() throws {
        let trio = try trio(postponingUntil: 30)
        try trio.publish("low")
        try trio.run(seconds: 60)
        #expect(trio.sends.map(\.second) == [0, 30] && trio.senders == [0, 0])
    }

    @Test func aReceiptEndsThePostponement() throws {
        let trio = try trio(postponingUntil: 30)
        try trio.publish("low")
        try trio.run(seconds: 3)
        trio.provider = { _ in (.abandoned, 0) }
        trio.receiptArrives(from: 1)
        try trio.run(seconds: 60)
        #expect(trio.sends.map(\.second) == [0, 3])
    }

    @Test func hundredsOfPostponedMessagesDoNotDelayAnUrgentOne() throws {
        let trio = try trio(postponingUntil: 30)
        for number in 0..<200 { try trio.publish("low\(number)") }
        try trio.run(seconds: 4)
        try trio.publish("urgent", orderingKey: 9, isUrgent: true)
        try trio.run(seconds: 1)
        #expect(trio.sends.last == Trio.Send(node: 0, message: "urgent", recipient: 1, second: 4))
    }

    @Test func anUrgentMessageHurriesThePostponedOneOfItsKeyAndStillFollowsIt() throws {
        let trio = try trio(postponingUntil: 30)
        try trio.publish("low", orderingKey: 1)
        try trio.run(seconds: 2)
        trio.provider = { _ in (.delivered, 0) }
        try trio.publish("urgent", orderingKey: 1, isUrgent: true)
        try trio.run(seconds: 1)
        #expect(trio.sends.map { "\($0.second) \($0.message)" } == ["0 low", "2 low", "2 urgent"])
    }

    @Test func aProvidersRequestToWaitOutlivesTheOwnerThatGotIt() throws {
        let trio = try Trio()
        trio.provider = { ($0.second == 0 ? .deferred(retryAfter: .seconds(90)) : .delivered, 0) }
        try trio.publish("m")
        try trio.run(seconds: 5)
        trio.kill(0)
        try trio.run(seconds: 100)
        #expect(trio.sends.map(\.second) == [0, 90] && trio.senders == [0, 1])
    }
}
