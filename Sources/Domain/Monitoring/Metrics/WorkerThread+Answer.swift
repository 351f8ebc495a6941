import TocsinEventLoop
import TocsinModel
import TocsinRecords

extension WorkerThread {
    /// Like `run`, for work that fails only with what a client should be told.
    func answer<Value: Sendable>(_ work: @escaping @Sendable () throws -> Value) async throws(Problem) -> Value {
        do {
            return try await run(work)
        } catch {
            throw error as? Problem ?? .overloaded
        }
    }
}
