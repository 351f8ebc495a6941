import TocsinEventLoop
import TocsinModel

/// Lets work in, in order, while the weight of what is under way leaves room for it.
@CoreActor
package final class AsyncSemaphore {
    private let capacity: Int
    private let waitingLimit: Int
    private var weight = 0
    private var waiting: [(weight: Int, continuation: CheckedContinuation<Void, Never>)] = []

    /// Work that finds `waitingLimit` others waiting is refused.
    package init(capacity: Int, waitingLimit: Int) {
        self.capacity = capacity
        self.waitingLimit = waitingLimit
    }

    package var isIdle: Bool { weight == 0 }

    package func run<Value>(weight wanted: Int = 1, _ work: @CoreActor () async throws(Problem) -> Value)
        async throws(Problem)
        -> Value
    {
        let own = min(wanted, capacity)
        if waiting.isEmpty, weight + own <= capacity {
            weight += own
        } else {
            guard waiting.count < waitingLimit else { throw .overloaded }
            await withCheckedContinuation { waiting.append((own, $0)) }
        }
        defer {
            weight -= own
            while let next = waiting.first, weight + next.weight <= capacity {
                weight += next.weight
                waiting.removeFirst().continuation.resume()
            }
        }
        return try await work()
    }
}
