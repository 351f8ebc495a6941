import FoundationEssentials
import TocsinEventLoop
import TocsinKit

extension Option {
    fileprivate static let exec = Option(
        "exec", "COMMAND", "Run this with sh for each message, one at a time, in place of printing it")
    fileprivate static let resume = Option("resume", "NAME", "Go on where the last watch of this name and topic ended")
}

@CoreActor
enum WatchCommand {
    static let command = Command(
        "watch", "Print messages as they arrive, or run a command for each",
        operands: [.optionalTopic], options: [.exec, .resume, .url, .json],
        details: """
              tocsin watch alerts
              tocsin watch --exec 'notify-send -- "$TOCSIN_TITLE" "$TOCSIN_BODY"'
              tocsin watch deploys --resume deployer --exec ./deploy.sh

            It starts now, outlasts failures of nodes and of the network, misses nothing in between, and sends the
            outbox.
            With --resume, a message that was being handled comes again, and only one such watch runs at a time.

            A message is never put into the command's text. Its body is on standard input, or with --json the whole
            message, and it is in TOCSIN_ID, TOCSIN_TOPIC, TOCSIN_TOPIC_ID, TOCSIN_TIME, TOCSIN_TITLE, TOCSIN_BODY (the
            first 64 KiB), TOCSIN_PRIORITY, TOCSIN_TAGS, TOCSIN_LINK, TOCSIN_KEY and TOCSIN_STATE. Put those in double
            quotes. A command that fails is reported, and the watch goes on.
            """,
        footer: LocalClient.help, run: run)

    private struct OutputClosed: Error {}

    private static func run(_ call: Invocation) async throws {
        let local = try LocalClient(call)
        let client = local.client
        let reference = call.operands.first
        let bookmark = call[.resume].map { "\($0)\n\(reference?.lowercased() ?? "")" }
        if let bookmark { try local.home.lock("\(local.store?.lastPathComponent ?? "") \(bookmark)") }
        let filter = TopicFilter(reference: reference, client: client)
        try await filter.resolve()
        do {
            try await withThrowingTaskGroup { group in
                group.addTask {
                    try await client.forEachNewMessage(bookmark: bookmark) { message, topic in
                        guard try await filter.admits(message) else { return }
                        try await handle(message, in: topic.map { $0.alias ?? $0.name } ?? message.topicId, call)
                    }
                }
                group.addTask { await client.run() }
                group.addTask { try await reportConnection(of: local, watching: reference) }
                group.addTask { try await reportRefusals(of: local) }
                defer { group.cancelAll() }
                try await group.next()
            }
        } catch is OutputClosed {}
    }

    private static func handle(_ message: Message, in topic: String, _ call: Invocation) async throws {
        let json = call.has(.json) ? Invocation.jsonLine(message) : nil
        if let command = call[.exec] {
            let failure = await MessageHandler(command: command).run(
                for: message, in: topic, input: json ?? message.body)
            if let failure { warn("the command for message \(message.id) \(failure).") }
            return
        }
        let text = json ?? MessageText(environment: call.environment).lines(of: message, topic: topic)
        guard try Terminal.print(text) else { throw OutputClosed() }
    }

    /// Throws when the sign-in is refused.
    private static func reportConnection(of local: LocalClient, watching reference: String?) async throws {
        var wasLive = false
        var hasWarned = false
        for await state in local.client.observeConnection() {
            switch state {
            case .stopped, .connecting, .catchingUp: continue
            case .signedOut: throw CommandError("signed out.", status: .unauthorized)
            case .unauthorized(let reason): throw CommandError(reason, status: .unauthorized)
            case .offline(let reason):
                if !hasWarned { warn("offline, and trying again. \(reason)") }
                hasWarned = true
            case .incomplete:
                if !hasWarned { warn(LocalClient.incomplete.description) }
                hasWarned = true
            case .live:
                if !wasLive, let reference, try await local.client.fetch(.topic(reference)) == nil {
                    warn("there is no topic \(String(reflecting: reference)) yet. Waiting for it.")
                }
                if hasWarned || !wasLive && Terminal.errors.isInteractive { warn("connected.") }
                wasLive = true
                hasWarned = false
                try await local.reportGap()
            }
        }
    }

    private static func reportRefusals(of local: LocalClient) async throws {
        var known = try await local.failedIDs()
        for try await items in local.client.observe(.outbox) {
            let failed = items.filter { $0.state == .failed }
            for item in failed where !known.contains(item.id) { warn(item.refusalText) }
            known = Set(failed.map(\.id))
        }
    }
}

/// Admits each topic that a name has meant during a watch, so that a new topic of that name cannot hide the old.
@CoreActor
private final class TopicFilter {
    private let reference: String?
    private let client: TocsinClient
    private var ids: Set<String> = []

    init(reference: String?, client: TocsinClient) {
        self.reference = reference
        self.client = client
    }

    func resolve() async throws {
        if let reference, let topic = try await client.fetch(.topic(reference)) { ids.insert(topic.id) }
    }

    func admits(_ message: Message) async throws -> Bool {
        if reference == nil || reference == message.topicId || ids.contains(message.topicId) { return true }
        try await resolve()
        return ids.contains(message.topicId)
    }
}
