import Testing
import TocsinReplication

@testable import TocsinCollections

struct CollectionTests {
    @Test func aCacheKeepsWhatIsInUseWithinItsLimit() {
        var cache = BoundedCache<Int, Int>(limit: 10)
        for key in 0..<100 {
            cache[key] = key
            #expect(cache[0] == 0)
        }
        #expect(cache.newer.count + cache.older.count <= 10)
        #expect(cache[99] == 99 && cache[50] == nil)
    }

    @Test func aHeapGivesItsElementsInOrder() {
        var random = SeededGenerator(seed: 1)
        let numbers = (0..<200).map { _ in Int.random(in: 0..<50, using: &random) }
        var heap = MinHeap(Array(numbers[..<20]))
        for number in numbers[20...] { heap.insert(number) }
        #expect(numbers.map { _ in heap.popFirst() } == numbers.sorted())
    }
    @Test func aPieceWaitsOnceAndCanComeBackAfterItsTurn() {
        var backlog = UniqueQueue<Int>()
        backlog.add(contentsOf: [3, 1, 3, 2, 1])
        #expect(backlog.take() == 3)
        backlog.add(contentsOf: [3, 2])
        #expect((0..<4).map { _ in backlog.take() } == [1, 2, 3, nil])
        #expect(backlog.isEmpty)
    }
}
