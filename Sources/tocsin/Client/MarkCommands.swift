import TocsinEventLoop
import TocsinKit
import TocsinModel

@CoreActor
enum AckCommand {
    static let command = Command(
        "ack", "Acknowledge a message, which ends its paging for everybody",
        operands: [.optionalTopic, Operand("ID")], options: [.url, .json],
        details: """
              tocsin ack 0aZk3Tq9Lm2X
              tocsin ack alerts

            With only a topic, it takes the latest incident there that is open, or else the latest message that is no
            resolution. "tocsin incidents" can do more. --json prints the acknowledgement.
            When no node answers, it waits in the outbox, and paging goes on until "tocsin sync" has sent it.
            """,
        footer: LocalClient.help, run: run)

    private static func run(_ call: Invocation) async throws {
        let local = try LocalClient(call)
        let message: Message
        switch try await local.subject(of: call) {
        case .message(let found): message = found
        case .topic(let topic):
            let latest = try await latestToAcknowledge(in: topic, local.client)
            guard let latest else { throw CommandError("\(topic.name) has no message to acknowledge.") }
            message = latest.message
        }
        try await local.deliver(try await local.client.acknowledge(message.id, in: message.topicId))
        // Somebody else may have been first, and the time is the node's.
        _ = try? await local.client.sync()
        guard let acknowledgement = try await local.client.fetch(.message(message.id))?.acknowledgement else {
            return
        }
        let text = (message.title.isEmpty ? message.body : message.title).prefix { !$0.isNewline }.prefix(60)
        call.report(acknowledgement, "\(message.id) (\(text)) is acknowledged by \(acknowledgement.userName).")
    }

    /// How many of a topic's latest messages are looked through.
    private static let searchLimit = 1000

    private static func latestToAcknowledge(in topic: TopicSummary, _ client: TocsinClient) async throws
        -> StoredMessage?
    {
        guard let open = try await client.fetch(.incidents(in: topic.id, states: [.open], limit: 1)).first else {
            return try await client.fetch(.messages(in: topic.id, limit: searchLimit)).first {
                $0.message.state != .resolved
            }
        }
        guard let latest = try await client.fetch(.message(open.incident.messageId)) else {
            throw CommandError("the open incident's message is not here. Say \"tocsin incidents ack \(open.id)\".")
        }
        return latest
    }
}

@CoreActor
enum ReadCommand {
    static let command = Command(
        "read", "Mark a message or a whole topic read, on all your devices",
        operands: [.optionalTopic, Operand("ID")], options: [.url, .json],
        details: """
              tocsin read 0aZk3Tq9Lm2X
              tocsin read alerts

            With only a topic, it marks all of that topic's messages.
            When no node answers, the mark waits in the outbox. --json prints {"marked"}.
            """,
        footer: LocalClient.help, run: run)

    private static func run(_ call: Invocation) async throws {
        let local = try LocalClient(call)
        let item: OutboxItem?
        let count: Int
        switch try await local.subject(of: call) {
        case .message(let message):
            item = try await local.client.markRead(message.id, in: message.topicId)
            count = item == nil ? 0 : 1
        case .topic(let topic):
            item = try await local.client.markAllRead(in: topic.id)
            count = topic.unreadCount
        }
        try await local.deliver(item)
        call.report(["marked": count], "Marked \(count) read.")
    }
}

extension LocalClient {
    fileprivate enum Subject {
        case message(Message)
        case topic(TopicSummary)
    }

    /// Syncs if it can, and reads `ID`, `TOPIC ID` or `TOPIC`.
    fileprivate func subject(of call: Invocation) async throws -> Subject {
        let staleness = try await refresh()
        let last = call.operands[call.operands.count - 1]
        let message = try await client.fetch(.message(last))?.message
        if call.operands.count == 1 {
            if let message { return .message(message) }
            if let topic = try await client.fetch(.topic(last)) { return .topic(topic) }
        } else if let message, try await topic(call.operands[0], staleness: staleness).id == message.topicId {
            return .message(message)
        }
        let what = call.operands.count == 1 ? "message or topic" : "message in that topic with the id"
        // The status is not 75, which would say that something waits in the outbox.
        throw CommandError("there is no \(what) \(String(reflecting: last)). \(staleness?.description ?? "")")
    }

    /// `item` is nil when the mark was made earlier. That mark may still wait, so the whole outbox is then sent.
    fileprivate func deliver(_ item: OutboxItem?) async throws {
        let waiting = try await client.fetch(.outbox).last { $0.state == .waiting }
        if let last = item ?? waiting { _ = try await deliver(last) }
    }
}
