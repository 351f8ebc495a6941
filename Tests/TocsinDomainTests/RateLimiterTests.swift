import Testing

@testable import TocsinCollections

struct RateLimiterTests {
    @Test func aBurstIsLetThroughAndThenOneForEachInterval() {
        var limiter = RateLimiter<Int>(interval: .seconds(1), burst: 3)
        let attempts = [(1, 0), (1, 0), (1, 0), (1, 0), (2, 0), (1, 1), (1, 1)]
        #expect(
            attempts.map { limiter.take(for: $0, at: .seconds($1)) } == [true, true, true, false, true, true, false])
    }

    @Test func aFloodOfKeysDoesNotForgiveAnEmptyBucket() {
        var limiter = RateLimiter<Int>(interval: .seconds(1), burst: 2)
        for key in [0, 0] + Array(1...RateLimiter<Int>.keyLimit) { _ = limiter.take(for: key, at: .zero) }
        #expect(!limiter.hasRoom(for: 0, at: .zero))
    }
}
