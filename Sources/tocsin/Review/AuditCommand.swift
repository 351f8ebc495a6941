import TocsinEventLoop
import TocsinModel

extension Option {
    fileprivate static let team = Option("team", "TEAM", "Show this team's log")
    fileprivate static let asOperator = Option(
        flag: "operator", "Use the operator's token, and show the operator's log")
    fileprivate static let action = Option(
        "action", "ACTION", "Only this action, such as check.paused, or all of check")
    fileprivate static let last = Option("last", "7d", "Only the changes of this long ago and since")
    fileprivate static let limit = Option("limit", "N", "Only the latest N (100, or all with --last)", letter: "n")
}

@CoreActor
enum AuditCommand {
    static let command = Command(
        "audit", "Show who changed what",
        options: [.team, .asOperator, .action, .last, .limit, .url, .json],
        details: """
              tocsin audit --team ops --last 7d
              tocsin audit --operator --action user

            Newest first. Without options it is your own log: your account, and the topics that you own. A team's log is
            for its managers. The operator's has users, teams and nodes. Entries are kept for a year.
            """,
        footer: LocalClient.help, run: run)

    private static func run(_ call: Invocation) async throws {
        let oldest = try call.time(ago: .last)
        let limit = try call.number(.limit, in: 1...1_000_000) ?? (oldest == nil ? 100 : 1_000_000)
        let client = try NodeClient(
            call, as: call.has(.asOperator) ? .operator : .user(advice: "The operator gives --operator."))
        var entries: [AuditEntry] = []
        var next: String?
        repeat {
            let path = "/api/v1/audit".adding(query: [
                "team": call[.team], "action": call[.action], "limit": "\(min(limit - entries.count, 1000))",
                "page": next,
            ])
            let page: Page<AuditEntry> = try await client.json("GET", path)
            let recent = page.items.filter { $0.at >= oldest ?? $0.at }
            entries += recent
            next = recent.count == page.items.count ? page.next : nil
        } while next != nil && entries.count < limit
        call.list(entries, headings: ["TIME", "BY", "ACTION", "SUBJECT", "IN", "DETAIL"]) { entry in
            let place = entry.topic ?? entry.team
            let details = [entry.detail, entry.folded == true ? "(and more like it in that hour)" : nil]
            return [
                entry.at.localText, entry.by.name, entry.action, entry.subject,
                place?.id == entry.subjectId ? "" : place?.name ?? "",
                details.compactMap(\.self).joined(separator: " "),
            ]
        }
    }
}
