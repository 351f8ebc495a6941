import Testing

@testable import TocsinCluster

struct CallCodeTests {
    @Test func noTwoCallsShareACode() {
        let codes = ClusterNode.callTypes.map { $0.code }
        #expect(Set(codes).count == codes.count)
    }
}
