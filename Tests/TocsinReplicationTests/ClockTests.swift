import Testing

@testable import TocsinReplication

@Suite struct ClockTests {
    private let year: Int64 = 365 * 86400
    private var clock = ClusterClock(lastAgreedTime: 0, at: .at(0))

    /// Reviews the clock of node "a" with peers whose clocks are wrong by the given seconds.
    private mutating func review(_ members: [NodeName], peers: [NodeName: Int64], at now: Moment) {
        for (peer, error) in peers {
            let wallTime = Moment.at(now.uptime.components.seconds, offBy: error).wallTime
            clock.peerReported(peer, wallTime: wallTime, earliestTime: 0, at: now)
        }
        clock.review(members: members, own: "a", at: now)
    }

    @Test(arguments: [Int64(1), -1]) mutating func oneWrongClockOfThreeMovesNothing(sign: Int64) {
        review(["a", "b", "c"], peers: ["b": 0, "c": sign * year], at: .at(1))
        #expect(clock.expiryTime(at: .at(1)) == Moment.at(1).wallTime)
        review(["a", "b", "c"], peers: ["b": 0, "c": 0], at: .at(2, offBy: sign * year))
        #expect(clock.time(at: .at(2, offBy: sign * year)) == Moment.at(2).wallTime)
    }

    @Test mutating func nothingExpiresUntilTwoClocksAgree() {
        review(["a", "b"], peers: ["b": year], at: .at(1))
        #expect(clock.expiryTime(at: .at(1)) == 0)
        review(["a", "b"], peers: ["b": 5], at: .at(2))
        #expect(clock.expiryTime(at: .at(2)) == Moment.at(2).wallTime)
    }

    @Test mutating func heartbeatsThatComeLateDoNotSetTheClockBack() {
        review(["a", "b", "c"], peers: ["b": 0, "c": 0], at: .at(1))
        review(["a", "b", "c"], peers: ["b": -1, "c": -2], at: .at(2))
        #expect(clock.time(at: .at(2)) == Moment.at(2).wallTime)
    }

    @Test mutating func heartbeatsThatWereHeldUpForLongDoNotSetTheClockBack() {
        review(["a", "b", "c"], peers: ["b": 0, "c": 0], at: .at(1))
        review(["a", "b", "c"], peers: ["b": -4, "c": -4], at: .at(6))
        #expect(clock.time(at: .at(6)) == Moment.at(6).wallTime)
    }

    @Test mutating func peersWhoseClocksAreSetBackAreFollowedAtOnce() {
        review(["a", "b", "c"], peers: ["b": 3600, "c": 3600], at: .at(1))
        review(["a", "b", "c"], peers: ["b": 0, "c": 0], at: .at(2))
        #expect(clock.time(at: .at(2)) == Moment.at(2).wallTime)
    }

    @Test mutating func withoutAMajorityTimeAdvancesByUptimeAlone() {
        review(["a", "b", "c"], peers: ["b": 0], at: .at(1))
        clock.peerLost("b")
        review(["a", "b", "c"], peers: [:], at: .at(60, offBy: year))
        #expect(clock.expiryTime(at: .at(60, offBy: year)) == Moment.at(60).wallTime)
    }

    @Test mutating func aLoneNodeDoesNotFollowItsOwnJump() {
        review(["a"], peers: [:], at: .at(1))
        review(["a"], peers: [:], at: .at(2, offBy: year))
        #expect(clock.expiryTime(at: .at(2, offBy: year)) == Moment.at(2).wallTime)
    }

    @Test mutating func aLoneNodeThatStartsFarAheadExpiresNothingAndFollowsTheCorrection() {
        clock = ClusterClock(lastAgreedTime: Moment.epoch, at: .at(0, offBy: year))
        review(["a"], peers: [:], at: .at(1, offBy: year))
        #expect(clock.expiryTime(at: .at(1, offBy: year)) == 0)
        review(["a"], peers: [:], at: .at(60))
        #expect(clock.expiryTime(at: .at(60)) == Moment.at(60).wallTime)
        #expect(clock.time(at: .at(60)) == Moment.at(60).wallTime)
    }

    @Test(arguments: [(3600, 1), (2_592_000, 900)] as [(Int64, Int64)])
    mutating func aLoneNodeBelievesAShortDowntimeAtOnceAndALongOneLater(downtime: Int64, wait: Int64) {
        clock = ClusterClock(lastAgreedTime: Moment.epoch, at: .at(0, offBy: downtime))
        let now = Moment.at(wait, offBy: downtime)
        review(["a"], peers: [:], at: now)
        #expect(clock.expiryTime(at: now) == now.wallTime)
    }

    @Test mutating func aLoneNodeThatStartsBehindItsOwnPastGoesByThatUntilItsClockIsSet() {
        clock = ClusterClock(lastAgreedTime: Moment.epoch, at: .at(0, offBy: -year))
        review(["a"], peers: [:], at: .at(1, offBy: -year))
        #expect(clock.time(at: .at(1, offBy: -year)) == Moment.at(1).wallTime)
        review(["a"], peers: [:], at: .at(60, offBy: 600))
        #expect(clock.expiryTime(at: .at(60, offBy: 600)) == Moment.at(660).wallTime)
    }

    @Test(arguments: [(3600, true), (-3600, true), (-172_800, false), (172_800, false)] as [(Int64, Bool)])
    mutating func aLoneNodeFollowsAJumpOfUnderADayOnceItHasLasted(jump: Int64, isFollowed: Bool) {
        clock = ClusterClock(lastAgreedTime: Moment.epoch, at: .at(0))
        review(["a"], peers: [:], at: .at(0))
        for second: Int64 in [1, 900] { review(["a"], peers: [:], at: .at(second, offBy: jump)) }
        #expect(clock.expiryTime(at: .at(900, offBy: jump)) == Moment.at(900).wallTime)
        let now = Moment.at(901, offBy: jump)
        review(["a"], peers: [:], at: now)
        #expect(clock.expiryTime(at: now) == (isFollowed ? now : .at(901)).wallTime)
    }

    @Test mutating func aLoneNodeThatHasBelievedAFastClockFollowsItsCorrection() {
        clock = ClusterClock(lastAgreedTime: Moment.epoch, at: .at(0, offBy: year))
        review(["a"], peers: [:], at: .at(900, offBy: year))
        for second: Int64 in [1000, 1900] { review(["a"], peers: [:], at: .at(second)) }
        #expect(clock.time(at: .at(1900)) == Moment.at(1900).wallTime)
    }

    @Test mutating func aSlowClockWithoutAMajorityGoesByWhatAPeerKnows() {
        let now = Moment.at(1, offBy: -year)
        clock.peerReported("b", wallTime: Moment.at(1).wallTime, earliestTime: Moment.at(1).wallTime, at: now)
        clock.review(members: ["a", "b"], own: "a", at: now)
        #expect(clock.time(at: now) == Moment.at(1).wallTime)
        #expect(clock.expiryTime(at: now) == 0)
    }

    @Test func stampsRiseWhileTimeStandsOrStepsBack() {
        var stamps = HybridClock()
        let issued = [0, 0, -5000, 1].map { stamps.next(at: Moment.epoch + $0) }
        #expect(zip(issued, issued.dropFirst()).allSatisfy { $0 < $1 })
    }

    @Test func aNearStampIsFollowedAndAFarFutureOneIsNot() {
        var stamps = HybridClock()
        let near = Stamp(time: Moment.epoch + 1000)
        stamps.observe(near, at: Moment.epoch)
        stamps.observe(Stamp(rawValue: .max), at: Moment.epoch)
        #expect(stamps.next(at: Moment.epoch) == near.successor)
    }
}
