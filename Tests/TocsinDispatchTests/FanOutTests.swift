import Testing
import TocsinDispatch
import TocsinReplication

@Suite struct FanOutTests {
    private let window = DispatchLimits.unrecordedSends

    private func trio(recipients: UInt64) throws -> Trio {
        let trio = try Trio(recipients: [])
        try trio.subscribe(1...recipients)
        return trio
    }

    @Test func aCrashRepeatsOneWindowAtMost() throws {
        // More than one tick looks at, so that the standby takes over an audience that it reviews in slices.
        let count = DispatchLimits.recipientsPerTick + 200
        let trio = try trio(recipients: UInt64(count))
        trio.provider = { _ in (.delivered, 1) }
        try trio.publish("m")
        #expect(trio.sends.count == window)
        try trio.run(seconds: 1)
        #expect(trio.sends.count == 2 * window)
        trio.saves = .hang
        try trio.run(seconds: 2)
        #expect(trio.sends.count == 2 * window)
        trio.saves = .succeed
        trio.kill(0)
        try trio.run(seconds: 5)
        #expect(Set(trio.sends.map(\.recipient)).count == count)
        #expect(trio.sends.count == count + window)
        #expect(trio.isQuiet(1))
    }

    @Test func aLargeAudienceIsNotNamedWholeForEachWindowButIsAtTheEnd() throws {
        let count = 12 * window
        let trio = try trio(recipients: UInt64(count))
        let earlierCount = trio.savedRecords.count
        try trio.publish("m")
        try trio.run(seconds: 3)
        let saved = trio.savedRecords.dropFirst(earlierCount)
        #expect(trio.sends.count == count && saved.count >= 12)
        #expect(saved.reduce(0) { $0 + $1.namedCount } < 8 * count)
        #expect(saved.last?.kind == .pushProgress && trio.isQuiet(0))
    }

    @Test func onlyWholeRecordsAreSavedWhileAPeerThatCannotReadShortOnesIsLinked() throws {
        let count = 8 * window
        let trio = try Trio(recipients: [], oldNode: 2)
        try trio.subscribe(1...UInt64(count))
        let earlierCount = trio.savedRecords.count
        try trio.publish("mixed")
        try trio.run(seconds: 3)
        let saved = trio.savedRecords.dropFirst(earlierCount)
        #expect(trio.sends.count == count && saved.count >= 8)
        #expect(saved.allSatisfy { $0.kind == .pushProgress && $0.namedCount == count })

        trio.kill(2)
        try trio.publish("upgraded", at: 1)
        try trio.run(seconds: 3)
        #expect(trio.sends.count == 2 * count)
        #expect(trio.savedRecords.contains { $0.kind == .recentPushProgress })
    }

    @Test(arguments: [false, true])
    func whatShortRecordsHoldIsNotRepeatedAfterACrash(restarts: Bool) throws {
        let count = 8 * window
        let trio = try trio(recipients: UInt64(count))
        try trio.publish("m")
        try trio.run(ticks: 3)
        #expect(trio.savedRecords.suffix(2).map(\.kind) == [.recentPushProgress, .recentPushProgress])
        trio.kill(0)
        if restarts { try trio.restart(0) }
        try trio.run(seconds: 3)
        #expect(Set(trio.sends.map(\.recipient)).count == count)
        #expect(trio.sends.count == count + window)
    }

    @Test(arguments: [(Trio.Saves.fail, Int64(0)), (.hang, 5)])
    func pushesGoOnWhenProgressCannotBeSaved(saves: Trio.Saves, lastSecond: Int64) throws {
        let trio = try trio(recipients: 600)
        trio.saves = saves
        try trio.publish("m")
        try trio.run(seconds: 6)
        #expect(trio.sends.map(\.recipient) == Array(1...600))
        #expect(trio.sends.last?.second == lastSecond)
    }

    @Test func slowDevicesLeaveRoomForTheOthers() throws {
        let trio = try trio(recipients: 101)
        trio.provider = { (.delivered, $0.recipient <= 100 ? 25 : 0) }
        for number in 1...8 { try trio.publish("m\(number)") }
        try trio.run(seconds: 1)
        #expect(trio.sends.count { $0.recipient == 101 } == 8)
    }

    @Test func aSlowProviderThatFillsTheWindowStopsNoOther() throws {
        let trio = try trio(recipients: 300)
        try trio.subscribe(301...500, channel: 1)
        trio.provider = { (.delivered, $0.recipient <= 300 ? 25 : 0) }
        try trio.publish("m")
        try trio.run(seconds: 1)
        #expect(trio.sends.count { $0.recipient <= 300 } == window)
        #expect(trio.sends.count { $0.recipient > 300 } == 200)
    }

    @Test func aRetryComesDueInAnAudienceLargerThanOneTickLooksAt() throws {
        let last = UInt64(DispatchLimits.recipientsPerTick + 1)
        let trio = try trio(recipients: last)
        trio.provider = { ($0.recipient == last && $0.second == 0 ? .deferred(retryAfter: nil) : .delivered, 0) }
        try trio.publish("m")
        try trio.run(seconds: 2)
        #expect(trio.sends.filter { $0.recipient == last }.map(\.second) == [0, 1])
    }
}
