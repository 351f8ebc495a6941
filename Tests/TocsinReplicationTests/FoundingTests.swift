import Testing
import TocsinStore

@testable import TocsinReplication

/// An empty node `a` is linked to an empty node `b`, and has been told to join `c` as well.
struct FoundingTests {
    @Test(arguments: [(nil, false), (["a", "b", "c"], false), (["a", "b"], true)] as [([NodeName]?, Bool)])
    func emptyNodesStartAClusterOnlyWithEveryNodeThatTheyWereToJoin(founders: [NodeName]?, isFounded: Bool) {
        let profile = MemberProfile(address: "", zone: "", replicaCount: 3)
        var replica = Replica(name: "a", profile: profile, contents: StoreContents(), seed: 1, at: .at(0))
        replica.handle(.seedsTried(isAlone: false, founders: founders), at: .at(0))
        replica.handle(.linkOpened("b"), at: .at(0))
        for second in Int64(0)..<60 {
            replica.handle(.messageArrived(.report(Report(condition: NodeCondition())), from: "b"), at: .at(second))
            replica.handle(.ticked, at: .at(second))
            _ = replica.takeActions(at: .at(second))
        }
        let isWhole = replica.holding(of: .directory).isWhole
        #expect(isWhole == isFounded)
    }
}
