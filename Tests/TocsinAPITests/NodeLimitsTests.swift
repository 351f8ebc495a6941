import Testing
import TocsinAPI
import TocsinHTTP

/// The HTTP server's tests try each limit on both sides at a small size. These are the sizes that a node uses.
struct NodeLimitsTests {
    @Test func aNodeHasTheLimitsThatTheManualStates() {
        let limits = HTTPLimits(fileLimit: 131_072)
        #expect([limits.maxConnections, limits.postsInProgress] == [100_000, 2048])
        #expect(
            [limits.totalBodyBytes, limits.totalWaitingBytes, limits.totalReplyBytes] == [
                128 << 20, 32 << 20, 64 << 20,
            ])
        #expect([limits.smallBodyBytes, limits.webSocketMessageBytes] == [16 << 10, 64 << 10])
        let timeouts = [limits.headerTimeout, limits.bodyTimeout, limits.idleTimeout, limits.stalledWriteTimeout]
        #expect(timeouts == [30, 60, 120, 60].map(Duration.seconds))
    }

    @Test(arguments: [(1024, 768), (20_000, 15_904), (Int.max, 100_000)])
    func clientsNeverGetEveryDescriptor(fileLimit: Int, connectionCount: Int) {
        #expect(HTTPLimits(fileLimit: fileLimit).maxConnections == connectionCount)
    }
}
