import TocsinEventLoop
import TocsinHarness
import TocsinModel

/// Follows one user's stream, and resumes it by its cursor on the next node.
@CoreActor
final class FeedReader {
    enum Policy: CaseIterable {
        /// Moves on every second, so that its cursor meets every node in every state.
        case rotating
        /// Moves on only when its stream ends or falls silent.
        case sticky
    }

    private static let pollInterval = Duration.milliseconds(50)
    private static let rotationInterval = Duration.seconds(1)
    private static let silenceLimit = Duration.seconds(5)

    private let account: Accounts.Account
    private let policy: Policy
    private let endpoints: Endpoints
    private let recorder: Recorder
    private let index: Int
    private var turn: Int
    private var cursor: String?
    private var task: Task<Void, Never>?

    init(account: Accounts.Account, policy: Policy, firstTurn: Int, endpoints: Endpoints, recorder: Recorder) {
        self.account = account
        self.policy = policy
        self.endpoints = endpoints
        self.recorder = recorder
        turn = firstTurn
        index = recorder.history.readers.count
        recorder.history.readers.append(History.Reader(user: account.name))
    }

    /// Once the reader has a cursor, it must be sent every later message.
    var hasCursor: Bool { cursor != nil }

    func start() {
        task = Task {
            while !Task.isCancelled {
                await visit(endpoints[turn])
                turn += 1
                await CoreActor.loop.sleep(for: Self.pollInterval)
            }
        }
    }

    func stop() {
        task?.cancel()
    }

    private func visit(_ node: Endpoints.Node) async {
        do {
            let client = endpoints.client(node, token: account.token)
            let stream = try await EventStream(client, lastEventID: cursor, within: Self.silenceLimit)
            defer { stream.close() }
            if hasCursor { recorder.history.readers[index].resumptions += 1 }
            await follow(stream)
        } catch let problem as Problem where problem.status < 500 && problem.status != 429 {
            recorder.fail("\(node.name) refused a valid stream: \(problem)")
        } catch {
            // The node is down or overloaded, and the reader goes on to the next one.
        }
    }

    private func follow(_ stream: EventStream) async {
        var deadline = SystemClock.monotonic + (policy == .rotating ? Self.rotationInterval : Self.silenceLimit)
        var changeCount = 0
        var noticeCount = 0
        while !Task.isCancelled {
            for notice in stream.notices[noticeCount...] {
                if notice == "gap" { recorder.history.readers[index].gaps += 1 }
                guard notice == "reset" else { continue }
                // A client that is told to reset forgets what it had, and must be sent it again.
                recorder.history.readers[index].resets += 1
                recorder.history.readers[index].messages = []
            }
            let fresh = Array(stream.changes[changeCount...])
            recorder.history.readers[index].messages.formUnion(fresh.messages.map(\.id))
            changeCount = stream.changes.count
            noticeCount = stream.notices.count
            cursor = stream.cursor ?? cursor
            if policy == .sticky, !fresh.isEmpty { deadline = SystemClock.monotonic + Self.silenceLimit }
            guard !stream.hasEnded, SystemClock.monotonic < deadline else { return }
            await CoreActor.loop.sleep(for: Self.pollInterval)
        }
    }
}
