import Testing

@testable import TocsinMessaging

struct BacklogTests {
    @Test func aPieceWaitsOnceAndCanComeBackAfterItsTurn() {
        var backlog = Backlog<Int>()
        backlog.add(contentsOf: [3, 1, 3, 2, 1])
        #expect(backlog.take() == 3)
        backlog.add(contentsOf: [3, 2])
        #expect((0..<4).map { _ in backlog.take() } == [1, 2, 3, nil])
        #expect(backlog.isEmpty)
    }
}
