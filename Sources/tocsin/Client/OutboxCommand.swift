import FoundationEssentials
import TocsinEventLoop
import TocsinKit

extension Option {
    fileprivate static let all = Option(flag: "all", "Also list what was sent last")
}

@CoreActor
enum OutboxCommand {
    static let command = Command(
        "outbox", "Show what waits to be sent, and what a node refused",
        actions: [
            Action("list", options: [.all], run: list),
            Action("retry", [Operand("ID", .any)], run: retry),
            Action("discard", [Operand("ID", .any)], run: discard),
            Action("adopt", run: adopt),
        ],
        options: [.url, .json],
        details: """
            retry queues failed items again, and discard gives items up. Without an id, both take all that have failed.
            adopt takes over the messages that wait under other tokens.

            Each token has an outbox of its own. After replacing one, "adopt" has its messages sent with the new one. An
            id may be cut short. None of these uses the network: "tocsin sync" sends.
            """,
        footer: LocalClient.help)

    private static func list(_ call: Invocation) async throws {
        let local = try LocalClient(call)
        let items = try await local.client.fetch(.outbox).filter { $0.state != .sent || call.has(.all) }
        call.list(items, headings: ["ID", "ADDED", "STATE", "TOPIC", "WHAT", "REASON"]) {
            [String($0.id.prefix(8)), $0.createdAt.localText, $0.state.rawValue, $0.topic, $0.excerpt, $0.reason ?? ""]
        }
        await local.reportStranded()
    }

    private static func retry(_ call: Invocation) async throws {
        let client = try LocalClient(call).client
        let items = try await chosen(call, client)
        for item in items { try await client.retry(item.id) }
        call.report(["queued": items.count], "Queued \(items.count) again. \"tocsin sync\" sends them.")
    }

    private static func discard(_ call: Invocation) async throws {
        let client = try LocalClient(call).client
        let items = try await chosen(call, client)
        for item in items { try await client.discard(item.id) }
        call.report(["discarded": items.count], "Discarded \(items.count).")
    }

    private static func adopt(_ call: Invocation) async throws {
        let local = try LocalClient(call)
        let stranded = await local.stranded()
        for (other, item) in stranded.sorted(by: { $0.item.createdAt < $1.item.createdAt }) {
            try await local.client.adopt(item)
            try await other.discard(item.id)
        }
        call.report(["adopted": stranded.count], "Took over \(stranded.count). \"tocsin sync\" sends them.")
    }

    private static func chosen(_ call: Invocation, _ client: TocsinClient) async throws -> [OutboxItem] {
        let items = try await client.fetch(.outbox)
        guard !call.operands.isEmpty else { return items.filter { $0.state == .failed } }
        return try call.operands.map { start in
            let found = items.filter { $0.id.hasPrefix(start) }
            guard found.count == 1 else {
                throw CommandError("\(found.count) items have an id that begins with \(String(reflecting: start)).")
            }
            return found[0]
        }
    }
}

extension LocalClient {
    func failedIDs() async throws -> Set<String> {
        Set(try await client.fetch(.outbox).filter { $0.state == .failed }.map(\.id))
    }

    /// Tells of the items that have failed, other than those known, and returns their number.
    func reportFailures(besides known: Set<String>) async throws -> Int {
        let failed = try await client.fetch(.outbox).filter { $0.state == .failed && !known.contains($0.id) }
        for item in failed { warn(item.refusalText) }
        return failed.count
    }

    func reportStranded() async {
        let count = await stranded().count
        guard count > 0 else { return }
        warn(
            "messages that wait under other tokens: \(count). If this token replaces those, \"tocsin outbox adopt\" "
                + "has them sent with it.")
    }

    /// The publishes that wait in the stores of other tokens.
    fileprivate func stranded() async -> [(client: TocsinClient, item: OutboxItem)] {
        var found: [(TocsinClient, OutboxItem)] = []
        for location in home.tokenStores where location != store {
            guard let other = try? TocsinClient(storeAt: location), let items = try? await other.fetch(.outbox) else {
                continue
            }
            found += items.filter { $0.state == .waiting && $0.kind == .publish }.map { (other, $0) }
        }
        return found
    }
}

extension OutboxItem {
    var refusalText: String {
        "outbox item \(id.prefix(8)) for \(topic) (\(excerpt)) was refused: \(reason ?? "")"
    }

    fileprivate var excerpt: String {
        if let action {
            return "\(action.route) " + (incidentIds.count == 1 ? incidentIds[0] : "\(incidentIds.count) incidents")
        }
        guard let text = draft.map({ [$0.title, $0.body] }) ?? message.map({ [$0.title, $0.body] }) else {
            return "\(kind.rawValue) \(messageId ?? "")"
        }
        let line = text.first { !$0.isEmpty }?.prefix { !$0.isNewline } ?? ""
        return line.count > 40 ? line.prefix(39) + "…" : String(line)
    }
}
