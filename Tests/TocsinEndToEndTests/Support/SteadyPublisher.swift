import TocsinEventLoop
import TocsinHarness
import TocsinModel

/// Publishes to one node, one message after another, and records what became of each.
@CoreActor
final class SteadyPublisher {
    private static let pace = Duration.milliseconds(10)

    private(set) var accepted: [(id: String, sentAt: Duration, answeredAt: Duration)] = []
    private(set) var failures: [String] = []
    private var task: Task<Void, Never>?

    init(_ client: APIClient, topic: String) {
        task = Task {
            while !Task.isCancelled {
                let sentAt = SystemClock.monotonic
                do {
                    let message = try await client.publish("\(client.url) \(accepted.count)", to: topic)
                    accepted.append((message.id, sentAt, SystemClock.monotonic))
                } catch {
                    failures.append("\(error)")
                }
                await CoreActor.loop.sleep(for: Self.pace)
            }
        }
    }

    var longestWait: Duration { accepted.map { $0.answeredAt - $0.sentAt }.max() ?? .zero }

    func waitForMore(_ count: Int) async throws {
        let goal = accepted.count + count
        do {
            try await Wait.until("\(count) more are accepted; the last failure is \(failures.last ?? "none")") {
                accepted.count >= goal
            }
        } catch {
            cancel()
            throw error
        }
    }

    func cancel() {
        task?.cancel()
    }

    /// Returns once the publish in flight has been answered.
    func stop() async {
        cancel()
        await task?.value
    }
}
