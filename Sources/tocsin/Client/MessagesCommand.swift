import TocsinEventLoop
import TocsinKit

enum MessagesCommand: Command {
    static let name = "messages"
    static let summary = "List or search a topic's messages, also offline"
    static let help = """
        Usage: tocsin messages [TOPIC] [OPTIONS]

          tocsin messages alerts --limit 20
          tocsin messages --search '"disk full" db1' --offline
          tocsin messages alerts --json | jq -r .body

        It syncs, and lists the messages of a topic or of all, oldest first. When no node answers it lists the local
        copy, and exits with 75.

          --offline          Read the local copy without asking a node
          -n, --limit N      Only the latest N. At a terminal it is 100 unless given, and "all" lifts it
          -s, --search TEXT  Only those with all these words or "quoted phrases"
          --unread           Only those that you have not read
          --json             One message a line

        \(LocalClient.help)
        """

    private static let pageSize = 200

    @CoreActor
    static func run(arguments: [String], environment: [String: String]) async throws -> Int32 {
        let call = try Invocation(
            arguments, environment: environment, usage: "messages TOPIC", counts: 0...1, options: ["limit", "search"],
            flags: ["offline", "unread"], letters: ["-n": "limit", "-s": "search"], optional: ["search"])
        let isForReading = Terminal.output.isInteractive && !call.arguments.has("json")
        let given = call.arguments["limit"] ?? (isForReading ? "100" : "all")
        guard let limit = given == "all" ? .max : Int(given), limit > 0 else {
            throw CommandError.usage("--limit must be a number from 1 up, or \"all\".")
        }
        let local = try LocalClient(call)
        let staleness = try await local.refresh()
        var topicID: String?
        if let reference = call.operands.first { topicID = try await local.topic(reference, staleness: staleness).id }
        let (search, onlyUnread) = (call.arguments["search"] ?? "", call.arguments.has("unread"))
        func page(of size: Int, before: StoredMessage?) async throws -> [StoredMessage] {
            try await local.client.fetch(
                .messages(in: topicID, matching: search, onlyUnread: onlyUnread, limit: size, before: before))
        }
        // Pages come newest first, and are printed oldest first. Only each one's last message is kept in between.
        var (ends, count) = ([StoredMessage](), 0)
        while count < limit, case let found = try await page(of: min(pageSize, limit - count), before: ends.last),
            let last = found.last
        {
            ends.append(last)
            count += found.count
        }
        let names = Dictionary(try await local.client.fetch(.topics).map { ($0.id, $0.name) }) { first, _ in first }
        let text = MessageText(environment: environment)
        while let end = ends.popLast() {
            // Another process may have stored more since, so a page is read until it reaches its end.
            var entries: [StoredMessage] = []
            while entries.last?.isAfter(end) ?? true,
                case let more = try await page(of: pageSize, before: entries.last ?? ends.last), !more.isEmpty
            {
                entries += more
            }
            let lines = entries.filter { !end.isAfter($0) }.reversed().map {
                call.arguments.has("json")
                    ? Invocation.line($0.message)
                    : text.lines(of: $0.message, topic: topicID == nil ? names[$0.message.topicId] : nil, entry: $0)
            }
            guard try Terminal.print(lines.joined()) else { return 0 }
        }
        if call.arguments["limit"] == nil, count == limit {
            warn("these are the latest \(limit). --limit all lists all.")
        }
        if let staleness { throw staleness }
        return 0
    }
}
