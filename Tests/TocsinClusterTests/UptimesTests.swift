import Testing
import TocsinReplication

@testable import TocsinCluster

struct UptimesTests {
    private let shard = Partition.shards[0]

    @Test func aLongStallBeginsTheCountAgain() {
        var uptimes = Uptimes()
        let beginnings = [0, 10, 21].map { second in uptimes.review(at: .seconds(second)) { _ in true } }
        #expect(beginnings == [true, false, true])
        #expect(uptimes.milliseconds(of: shard, at: .seconds(22)) == 1000)
        #expect(uptimes.milliseconds(of: shard, at: .seconds(32)) == 0)
    }

    @Test func aPeersLongerServiceCountsForTheShardsThatAreServedHere() {
        var uptimes = Uptimes()
        _ = uptimes.review(at: .seconds(0)) { $0 == shard }
        uptimes.adopt([60_000, 60_000], at: .seconds(1))
        #expect(Partition.shards.prefix(2).map { uptimes.milliseconds(of: $0, at: .seconds(2)) } == [61_000, 0])
    }
}
