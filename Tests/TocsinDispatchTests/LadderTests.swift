import Testing
import TocsinDispatch
import TocsinReplication

/// One device, and the steps that messages take towards it. Times are seconds.
private struct Transcript {
    static let epoch: UnixMilliseconds = 1_800_000_000_000

    var device = Ladder.Device()

    init(_ configure: (inout Ladder.Device) -> Void = { _ in }) { configure(&device) }

    /// Takes a step, and notes what a courier would.
    mutating func step(
        priority: Int = 3, sentAt: Int64 = 0, at second: Int64, isRepeat: Bool = false, mayWait: Bool = true
    ) -> Ladder.Step {
        let message = Ladder.Message(
            priority: priority, time: Self.epoch + sentAt * 1000, isRepeat: isRepeat, mayWait: mayWait)
        let step = Ladder.step(for: message, to: device, at: Self.epoch + second * 1000)
        if step == .wake { device.wakes.append(Self.epoch + second * 1000) }
        if step == .alertAfterMissedWake { device.lastMissedWake = Self.epoch + second * 1000 }
        return step
    }

    mutating func receipt(at second: Int64, coversMessage: Bool) {
        (device.lastReceipt, device.hasReceived) = (Self.epoch + second * 1000, coversMessage)
    }
}

@Suite struct LadderTests {
    @Test func anOrdinaryDeviceIsAlertedAtOnceUnlessItsReceiptCameFirst() {
        var phone = Transcript()
        #expect(phone.step(at: 0) == .alert)
        phone.receipt(at: 0, coversMessage: true)
        #expect(phone.step(at: 0) == .skipForReceipt)
    }

    @Test(arguments: [4, 5]) func anUrgentMessageIsAlwaysVisibleAndAtOnce(priority: Int) {
        var phone = Transcript { ($0.isStreaming, $0.isSilentFirst, $0.hasReceived) = (true, true, true) }
        #expect(phone.step(priority: priority, at: 0) == .alert)
    }

    @Test func aStreamingDeviceIsSparedIfItsReceiptComesWithinTwoSeconds() {
        var laptop = Transcript { $0.isStreaming = true }
        #expect(laptop.step(at: 0) == .wait(.seconds(2)))
        laptop.receipt(at: 1, coversMessage: false)
        #expect(laptop.step(at: 1) == .wait(.seconds(1)))
        laptop.receipt(at: 1, coversMessage: true)
        #expect(laptop.step(at: 1) == .skipForReceipt)
    }

    @Test(arguments: [false, true]) func aStreamingDeviceWithoutAReceiptIsAlerted(isSilentFirst: Bool) {
        var laptop = Transcript { ($0.isStreaming, $0.isSilentFirst) = (true, isSilentFirst) }
        #expect(laptop.step(at: 0) == .wait(.seconds(2)))
        #expect(laptop.step(at: 2) == .alert)
    }

    @Test func aSilentFirstDeviceThatSyncsShowsItsOwnNotification() {
        var phone = Transcript { $0.isSilentFirst = true }
        #expect(phone.step(at: 0) == .wake)
        #expect(phone.step(at: 0) == .wait(.seconds(30)))
        phone.device.isStreaming = true
        #expect(phone.step(at: 5) == .wait(.seconds(25)))
        phone.receipt(at: 6, coversMessage: true)
        #expect(phone.step(at: 6) == .skipForReceipt)
    }

    @Test func aDeviceThatSleepsThroughItsWakeGetsOnlyVisiblePushesUntilItSyncs() {
        var phone = Transcript { $0.isSilentFirst = true }
        #expect(phone.step(at: 0) == .wake)
        #expect(phone.step(at: 30) == .alertAfterMissedWake)
        #expect(phone.step(sentAt: 100, at: 100) == .alert)
        phone.receipt(at: 150, coversMessage: false)
        #expect(phone.step(sentAt: 200, at: 200) == .wake)
    }

    @Test func aDeviceThatSyncedTooEarlyIsAlertedAndStaysReachable() {
        var phone = Transcript { $0.isSilentFirst = true }
        #expect(phone.step(at: 0) == .wake)
        phone.receipt(at: 1, coversMessage: false)
        #expect(phone.step(sentAt: 2, at: 2) == .wait(.seconds(28)))
        #expect(phone.step(sentAt: 2, at: 30) == .alert)
        #expect(!phone.device.isUnreachable)
    }

    @Test func theFourthWakeInAnHourIsAVisiblePush() {
        var phone = Transcript { $0.isSilentFirst = true }
        #expect(
            [0, 100, 200, 300, 3599, 3600].map { phone.step(sentAt: $0, at: $0) } == [
                .wake, .wake, .wake, .alert, .alert, .wake,
            ])
    }

    @Test func quietHoursStopEverythingButPriorityFive() {
        var phone = Transcript { $0.isInQuietHours = true }
        #expect(
            (1...5).map { phone.step(priority: $0, at: 0) } == Array(repeating: .skipForQuietHours, count: 4) + [.alert]
        )
        #expect(phone.step(at: 0, isRepeat: true) == .skipForQuietHours)
    }

    @Test func aRepeatSoundsThoughTheDeviceHasTheMessage() {
        var laptop = Transcript { ($0.isStreaming, $0.hasReceived) = (true, true) }
        #expect(laptop.step(at: 0, isRepeat: true) == .alert)
    }

    @Test func nothingWaitsInFrontOfAnUrgentMessageOrForAWrongClock() {
        var phone = Transcript { ($0.isStreaming, $0.isSilentFirst) = (true, true) }
        #expect(phone.step(at: 0, mayWait: false) == .alert)
        #expect(phone.step(sentAt: 86400, at: 0) == .alert)
    }

    @Test func aReadMarkWakesOnlyADeviceThatIsAwayReachableAndWithinItsBudget() {
        let now = Transcript.epoch
        let devices = [
            Transcript(), Transcript { $0.isStreaming = true }, Transcript { $0.lastMissedWake = now },
            Transcript { $0.wakes = [now - 3, now - 2, now - 1] },
        ]
        #expect(devices.map { Ladder.wakesForReadMark($0.device, at: now) } == [true, false, false, false])
    }
}
