import Testing
import TocsinReplication

@Suite struct InvariantTests {
    @Test func anAnswerToACommitThatWasNeverRequestedStopsTheProcess() async throws {
        let result = await #expect(processExitsWith: .failure, observing: [\.standardErrorContent]) {
            enableInvariantChecks()
            let now = Moment(uptime: .zero, wallTime: 0)
            let profile = MemberProfile(address: "", zone: "", replicaCount: 1)
            var replica = Replica(name: "a", profile: profile, contents: StoreContents(), seed: 1, at: now)
            replica.handle(.storeAnswered(.committed([])), at: now)
        }
        let lines = String(decoding: try #require(result).standardErrorContent, as: UTF8.self).split(separator: "\n")
        #expect(lines.contains { $0.hasSuffix("Broken invariant: the store answers each commit once") })
    }
}
