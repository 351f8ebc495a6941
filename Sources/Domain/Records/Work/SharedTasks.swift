import TocsinEventLoop
import TocsinModel

/// Lets callers who want the same thing at the same time share one piece of work.
@CoreActor
package final class SharedTasks<Key: Hashable, Value: Sendable> {
    private var tasks: [Key: Task<Result<Value, Problem>, Never>] = [:]

    package init() {}

    package func isRunning(_ key: Key) -> Bool { tasks[key] != nil }

    /// Starts `work` unless that of an earlier caller is under way, and waits for the one that runs.
    package func run(_ key: Key, _ work: @escaping @CoreActor () async throws(Problem) -> Value) async throws(Problem)
        -> Value
    {
        try await start(key, work).value.get()
    }

    @discardableResult
    package func start(_ key: Key, _ work: @escaping @CoreActor () async throws(Problem) -> Value)
        -> Task<Result<Value, Problem>, Never>
    {
        if let running = tasks[key] { return running }
        let task = CoreActor.spawn { () -> Result<Value, Problem> in
            defer { self.tasks[key] = nil }
            do throws(Problem) {
                return .success(try await work())
            } catch {
                return .failure(error)
            }
        }
        tasks[key] = task
        return task
    }
}
