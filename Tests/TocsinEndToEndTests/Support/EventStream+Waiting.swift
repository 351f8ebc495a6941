import TocsinEventLoop
import TocsinHarness
import TocsinModel

extension EventStream {
    /// Returns once a message with this id has arrived, and throws as soon as the stream ends without it.
    func waitForMessage(_ id: String) async throws(ToolError) {
        try await Wait.until("message \(id) is on the stream, which has \(changes.count) changes") {
            hasEnded || changes.messages.contains { $0.id == id }
        }
        guard changes.messages.contains(where: { $0.id == id }) else {
            throw ToolError("the stream ended without message \(id)" + (failure.map { ": \($0)" } ?? ""))
        }
    }
}
