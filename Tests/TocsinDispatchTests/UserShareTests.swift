import Testing

@testable import TocsinDispatch

@Suite struct UserShareTests {
    @Test(arguments: [1, 5] as [UInt64])
    func usersWhoseDevicesHangDelayNobodyElse(userCount: UInt64) throws {
        let trio = try Trio(recipients: [])
        for user in 0..<userCount { try trio.subscribe((user * 300 + 1)...(user * 300 + 300), user: 1_000_000 + user) }
        trio.provider = { $0.recipient < 9000 ? (.unreachable, 30) : (.delivered, 0) }
        try trio.subscribe(9001...9003, user: 2_000_000)
        for number in 1...3 { try trio.publish("m\(number)") }
        try trio.run(seconds: 1)
        #expect(trio.sends.count { $0.recipient > 9000 } == 9)
        #expect(trio.sends.count { $0.recipient < 9000 } == 120 + 8 * (Int(userCount) - 1))
    }

    @Test func devicesThatHangLeaveRoomForTheirUsersOthers() throws {
        let trio = try Trio(recipients: [])
        try trio.subscribe(1...41, user: 1_000_000)
        trio.provider = { $0.recipient <= 40 ? (.unreachable, 30) : (.delivered, 0) }
        for number in 1...12 { try trio.publish("m\(number)") }
        try trio.run(seconds: 2)
        #expect(trio.sends.count { $0.recipient == 41 } == 12)
    }

    @Test func anyNumberOfWebhooksThatBeginToHangAtOneServerDelayNoneAtAnother() throws {
        let trio = try Trio(recipients: [])
        try trio.subscribe(1...400, user: 1_000_000, destination: 1)
        try trio.subscribe(401...440, user: 1_000_000, destination: 2)
        try trio.subscribe(441...460, user: 2_000_000, destination: 3)
        trio.provider = { $0.recipient <= 400 ? (.unreachable, 30) : (.delivered, 0) }
        for number in 1...3 { try trio.publish("m\(number)") }
        try trio.run(seconds: 3)
        #expect(trio.sends.count { $0.recipient > 400 } == 180)
    }

    @Test func anyNumberOfDevicesThatAreKnownToHangLeaveRoomAndEachIsStillTried() throws {
        let trio = try Trio(recipients: [])
        try trio.subscribe(1...201, user: 1_000_000)
        trio.kill(1)
        trio.kill(2)
        trio.provider = { $0.recipient <= 200 ? (.unreachable, 5) : (.delivered, 0) }
        try trio.publish("first", at: 0)
        try trio.run(seconds: 12)
        try trio.publish("second", at: 0)
        try trio.run(seconds: 1)
        #expect(trio.sends.count { $0.recipient == 201 } == 2)
        try trio.run(seconds: 30)
        #expect(Set(trio.sends.filter { $0.second >= 13 }.map(\.recipient)) == Set(1...200))
    }

    @Test func whenRoomIsShortADeviceThatIsKnownToHangGetsOneSendAtATime() throws {
        let trio = try Trio(recipients: [])
        try trio.subscribe(1...80)
        trio.provider = { (.unreachable, $0.message == "first" && $0.second == 0 ? 0 : 30) }
        try trio.publish("first")
        try trio.run(seconds: 2)
        for number in 1...3 { try trio.publish("m\(number)") }
        try trio.run(seconds: 1)
        #expect(trio.sends.map(\.message) == Array(repeating: "first", count: 160))
    }

    @Test func everyDeviceOfOneUserHasItsTurn() throws {
        let trio = try Trio(recipients: [])
        try trio.subscribe(1...500, user: 1_000_000)
        trio.provider = { _ in (.delivered, 1) }
        try trio.publish("m")
        try trio.run(seconds: 6)
        #expect(trio.sends.map(\.recipient).sorted() == Array(1...500))
        #expect(trio.isQuiet(0))
    }

    @Test func aShareCountsAcrossTopicsAndLeavesHalfOfTheNodeToOthers() {
        var shares = UserShares()
        while shares.isWithinShare(1) || shares.hasSpareRoom { shares.sendStarted(for: 1) }
        #expect(shares.inFlightCount == DispatchLimits.sendsInFlight / 2)
        #expect(shares.isWithinShare(2))
    }
}
