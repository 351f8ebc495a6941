import Testing

@testable import TocsinDrill

struct VerdictTests {
    private func verdict(planting flaw: (inout History) -> Void) -> Verdict {
        var history = History.sample
        flaw(&history)
        return Verdict(history)
    }

    @Test func aCleanHistoryKeepsEveryPromise() {
        let verdict = Verdict(.sample)
        #expect(verdict.broken == [])
        #expect([verdict.accepted, verdict.lost, verdict.skipped, verdict.neverPushed] == [3, 0, 0, 0])
    }

    @Test func timesLeaveOutWhatWasSpentAtAFaultedNode() {
        let verdict = Verdict(.sample)
        #expect(verdict.longestStallMilliseconds == 100)
        #expect(verdict.takeoverMilliseconds == 450)
        #expect(verdict.convergeMilliseconds == 800)
    }

    @Test func aMessageThatOneNodeLacksIsLost() {
        let verdict = verdict { $0.holdings[2].messages = ["m1", "m3"] }
        #expect(verdict.lost == 1)
        #expect(verdict.broken.contains("Accepted messages lost: 1, such as m2 (not on node2)."))
    }

    @Test func aTopicThatIsGoneOrWasNeverReadLosesAllItsMessages() {
        #expect(verdict { $0.holdings[0].messages = nil }.lost == 3)
        #expect(verdict { $0.holdings = [] }.lost == 3)
    }

    @Test func aMessageThatOneReaderMissedIsSkipped() {
        let verdict = verdict { $0.readers.append(History.Reader(user: "ann", messages: ["m1", "m3"])) }
        #expect(verdict.skipped == 1 && !verdict.isKept)
    }

    @Test func aMissingPushCountsOnlyWhenThereAreDevices() {
        let missing = verdict { $0.pushes.removeLast() }
        #expect(missing.neverPushed == 1 && !missing.isKept)
        let deviceless = verdict { ($0.pushes, $0.expectsPushes) = ([], false) }
        #expect(deviceless.neverPushed == nil && deviceless.isKept)
    }

    @Test(arguments: [false, true]) func aRepeatedPushFailsOnlyWhereItIsForbidden(isForbidden: Bool) {
        let verdict = verdict {
            $0.pushes.append(History.Push(message: "m1", at: 2_000))
            $0.forbidsRepeats = isForbidden
        }
        #expect(verdict.pushedTwice == 1 && verdict.isKept == !isForbidden)
    }

    @Test func aDeletedTopicMustStayDeleted() {
        let verdict = verdict { $0.holdings[1].messages = [] }
        #expect(verdict.revived == 1 && !verdict.isKept)
    }

    @Test func nothingMayExpireEarly() {
        let short = verdict { $0.publishes[0].acceptance?.lifetimeSeconds = 3_600 }
        #expect(short.expiringEarly == 1 && !short.isKept)
        #expect(!verdict { $0.readers[0].gaps = 1 }.isKept)
    }

    @Test func aRetryMustNotMakeASecondMessage() {
        let verdict = verdict { for index in [0, 2] { $0.holdings[index].messages?.append("m4") } }
        #expect(!verdict.isKept)
    }

    @Test func anUnansweredPublishMayBeOnAllNodesOrNoneButNotOnSome() {
        for (holders, isKept) in [([], true), ([0, 2], true), ([0], false)] {
            let verdict = verdict {
                $0.publishes.append(History.Publish(topic: "alerts"))
                for index in holders { $0.holdings[index].messages?.append("m4") }
            }
            #expect(verdict.isKept == isKept)
        }
    }

    @Test func aValidPublishMustNotBeBlamedOnItsSender() {
        #expect(!verdict { $0.publishes[2].attempts[0].status = 404 }.isKept)
    }

    @Test func aDrillThatShowedNothingOrCouldNotFinishFails() {
        #expect(!Verdict(History(scenario: "empty")).isKept)
        #expect(!verdict { $0.failures = ["node1 ended unasked."] }.isKept)
    }
}
