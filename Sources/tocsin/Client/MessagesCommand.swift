import TocsinEventLoop
import TocsinKit

extension Option {
    fileprivate static let limit = Option(
        "limit", "N", #"Only the latest N. At a terminal it is 100 unless given, and "all" lifts it"#, letter: "n")
    fileprivate static let search = Option(
        "search", "TEXT", #"Only those with all these words or "quoted phrases""#, letter: "s", mayBeEmpty: true)
    fileprivate static let unread = Option(flag: "unread", "Only those that you have not read")
}

@CoreActor
enum MessagesCommand {
    static let command = Command(
        "messages", "List or search a topic's messages, also offline",
        operands: [.optionalTopic], options: [.offline, .limit, .search, .unread, .url, .json],
        details: """
              tocsin messages alerts --limit 20
              tocsin messages --search '"disk full" db1' --offline
              tocsin messages alerts --json | jq -r .body

            It syncs, and lists the messages of a topic or of all, oldest first. When no node answers it lists the local
            copy, and exits with 75.
            """,
        footer: LocalClient.help, run: run)

    private static let pageSize = 200

    private static func run(_ call: Invocation) async throws {
        let isForReading = Terminal.output.isInteractive && !call.has(.json)
        let given = call[.limit] ?? (isForReading ? "100" : "all")
        guard let limit = given == "all" ? .max : Int(given), limit > 0 else {
            throw CommandError.usage("--limit must be a number from 1 up, or \"all\".")
        }
        let local = try LocalClient(call)
        let staleness = try await local.refresh()
        var topicID: String?
        if let reference = call.operands.first { topicID = try await local.topic(reference, staleness: staleness).id }
        let search = call[.search] ?? ""
        let onlyUnread = call.has(.unread)
        func page(of size: Int, before: StoredMessage?) async throws -> [StoredMessage] {
            try await local.client.fetch(
                .messages(in: topicID, matching: search, onlyUnread: onlyUnread, limit: size, before: before))
        }
        // Pages come newest first, and are printed oldest first. Only each one's last message is kept in between.
        var ends: [StoredMessage] = []
        var count = 0
        while count < limit, case let found = try await page(of: min(pageSize, limit - count), before: ends.last),
            let last = found.last
        {
            ends.append(last)
            count += found.count
        }
        let names = Dictionary(try await local.client.fetch(.topics).map { ($0.id, $0.name) }) { first, _ in first }
        let text = MessageText(environment: call.environment)
        while let end = ends.popLast() {
            // Another process may have stored more since, so a page is read until it reaches its end.
            var entries: [StoredMessage] = []
            while entries.last?.isAfter(end) ?? true,
                case let more = try await page(of: pageSize, before: entries.last ?? ends.last), !more.isEmpty
            {
                entries += more
            }
            let lines = entries.filter { !end.isAfter($0) }.reversed().map {
                call.has(.json)
                    ? Invocation.jsonLine($0.message)
                    : text.lines(of: $0.message, topic: topicID == nil ? names[$0.message.topicId] : nil, entry: $0)
            }
            guard try Terminal.print(lines.joined()) else { return }
        }
        if call[.limit] == nil, count == limit {
            warn("these are the latest \(limit). --limit all lists all.")
        }
        if let staleness { throw staleness }
    }
}
