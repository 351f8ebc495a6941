import Testing
import TocsinDispatch

@Suite struct TakeoverTests {
    private let trio: Trio

    init() throws { trio = try Trio() }

    @Test func aTwentySecondSendCausesNoTakeover() throws {
        trio.provider = { _ in (.delivered, 20) }
        try trio.publish("m")
        try trio.run(seconds: 70)
        #expect(trio.senders == [0])
    }

    @Test func aDeadOwnersUnfinishedSendIsRepeatedAtOnceAndItsFinishedOneIsNot() throws {
        trio.provider = { (.delivered, $0.message == "slow" ? 20 : 0) }
        try trio.publish("quick")
        try trio.publish("slow")
        try trio.run(seconds: 5)
        trio.kill(0)
        try trio.run(seconds: 60)
        #expect(trio.sends.dropFirst(2) == [Trio.Send(node: 1, message: "slow", recipient: 1, second: 5)])
    }

    @Test func aStandbySendsWhenTheOwnerCannotReachTheProvider() throws {
        trio.provider = { ($0.node == 0 ? .unreachable : .delivered, 0) }
        try trio.publish("m")
        try trio.run(seconds: 60)
        #expect(trio.sends.last == Trio.Send(node: 1, message: "m", recipient: 1, second: 10))
    }

    @Test func theThirdSendsWhenTheOwnerAndTheFirstStandbyAreBothHung() throws {
        trio.hang(0)
        trio.hang(1)
        try trio.publish("m")
        try trio.run(seconds: 60)
        #expect(trio.sends == [Trio.Send(node: 2, message: "m", recipient: 1, second: 20)])
    }

    @Test func aReturningOwnerWaitsForItsPredecessorsClosingRecordHoweverSlowSavesAre() throws {
        trio.kill(0)
        trio.saves = .hang
        try trio.publish("away")
        try trio.run(seconds: 1)
        try trio.restart(0)
        try trio.run(seconds: 1)
        try trio.publish("back")
        try trio.run(seconds: 1)
        #expect(trio.sends.map(\.message) == ["away", "back"])
        #expect(trio.senders == [1, 0])
    }

    @Test func aPredecessorThatNeverAnswersDelaysPushesAsAStalledOwnerDoes() throws {
        trio.kill(0)
        trio.hang(1)
        try trio.restart(0)
        try trio.publish("m")
        try trio.run(seconds: 15)
        #expect(trio.sends == [Trio.Send(node: 0, message: "m", recipient: 1, second: 10)])
    }

    @Test func aBacklogIsPushedInOrderThoughARowIsDamagedAtTheNewOwner() throws {
        trio.hang(0)
        for name in ["a", "b", "c"] { try trio.publish(name, orderingKey: 1) }
        try trio.garble("b", on: 1)
        trio.kill(0)
        try trio.run(seconds: 3)
        #expect(trio.sends.map(\.message) == ["a", "b", "c"])
        #expect(trio.senders == [1, 1, 1])
    }

    @Test func aDamagedRowHoldsUpNoOtherAndIsPushedWhenItsOnlyGoodCopyReturns() throws {
        trio.hang(0)
        for name in ["a", "b", "c"] { try trio.publish(name) }
        for node in [1, 2] { try trio.garble("b", on: node) }
        trio.kill(0)
        try trio.run(seconds: 60)
        #expect(trio.sends.map(\.message) == ["a", "c"])
        try trio.restart(0)
        try trio.run(seconds: 60)
        #expect(trio.sends.map(\.message) == ["a", "c", "b"])
    }

    @Test func aRepairedMessageGoesBeforeThoseWithItsKeyThatStillWait() throws {
        trio.hang(0)
        try trio.publish("damaged", orderingKey: 1)
        for number in 1...DispatchLimits.openMessagesPerRecipient { try trio.publish("\(number)", orderingKey: 1) }
        try trio.garble("damaged", on: 1)
        trio.provider = { _ in (.delivered, 20) }
        for node in [0, 2] { trio.kill(node) }
        try trio.run(seconds: 10)
        try trio.restart(2)
        try trio.run(seconds: 40)
        #expect(trio.sends.map(\.message).prefix(3) == ["1", "damaged", "2"])
    }

    @Test func aSlowDiskDoesNotLetAMessageOvertakeADamagedOneWithItsKey() throws {
        trio.hang(0)
        for name in ["a", "b"] { try trio.publish(name, orderingKey: 1) }
        try trio.garble("a", on: 1)
        trio.stallDisk(of: 1)
        trio.kill(0)
        // The damage is listed after the first wait, and its repair is stored after the second.
        try trio.run(seconds: 4)
        try trio.stepDisk(of: 1)
        try trio.run(seconds: 4)
        #expect(trio.sends.isEmpty)
        try trio.resumeDisk(of: 1)
        try trio.run(seconds: 1)
        #expect(trio.sends.map(\.message) == ["a", "b"])
        #expect(trio.senders == [1, 1])
    }

    @Test func aRetryWaitsForTheRepairOfAnEarlierMessageThatIsOnItsWayToASlowDisk() throws {
        trio.hang(0)
        for name in ["a", "b"] { try trio.publish(name, orderingKey: 1) }
        try trio.garble("a", on: 1)
        trio.provider = { ($0.second < 5 ? .deferred(retryAfter: .seconds(6)) : .delivered, 0) }
        for node in [0, 2] { trio.kill(node) }
        try trio.run(seconds: 5)
        #expect(trio.sends.map(\.message) == ["b"])
        trio.stallDisk(of: 1)
        try trio.restart(2)
        try trio.run(seconds: 7)
        try trio.resumeDisk(of: 1)
        try trio.run(seconds: 2)
        #expect(trio.sends.map(\.message) == ["b", "a", "b"])
    }

    @Test func aPushIsNotRepeatedOnceItsRecordHasArrivedHoweverSlowTheDisk() throws {
        trio.provider = { ($0.node == 0 ? .unreachable : .delivered, 0) }
        try trio.publish("m")
        trio.stallDisk(of: 0)
        try trio.run(seconds: 20)
        #expect(trio.sends.last == Trio.Send(node: 1, message: "m", recipient: 1, second: 10))
    }

    @Test func aPlannedRestartAndItsHandbackRepeatNothing() throws {
        trio.provider = { _ in (.delivered, 4) }
        try trio.publish("before")
        trio.requestStop(of: 0)
        try trio.publish("stopping")
        #expect(!trio.isQuiet(0))
        try trio.run(seconds: 5)
        #expect(trio.isQuiet(0))
        trio.kill(0)
        try trio.run(seconds: 1)
        try trio.publish("away")
        try trio.restart(0)
        try trio.run(seconds: 1)
        try trio.publish("back")
        try trio.run(seconds: 60)
        #expect(trio.sends.map(\.message) == ["before", "stopping", "away", "back"])
        #expect(trio.senders == [0, 1, 1, 0])
    }
}
