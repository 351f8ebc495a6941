import TocsinEventLoop
import TocsinKit

enum SyncCommand: Command {
    static let name = "sync"
    static let summary = "Send the outbox, then bring the local copy up to date"
    static let help = """
        Usage: tocsin sync [--json]

          */5 * * * * tocsin sync    # in a crontab: sends what "tocsin publish" had to keep

        It is silent unless it is at a terminal or something is wrong. With a token that may only publish, it only
        sends the outbox. --json prints {"sent", "failed", "changes", "complete"}.

        \(LocalClient.help)
        """

    private struct Report: Encodable {
        var sent = 0
        var failed = 0
        var changes = 0
        var complete = true
    }

    @CoreActor
    static func run(arguments: [String], environment: [String: String]) async throws -> Int32 {
        let call = try Invocation(arguments, environment: environment, usage: "sync", counts: 0...0)
        let local = try LocalClient(call)
        let (client, before) = (local.client, try await local.client.fetch(.outbox))
        var (report, obstacle) = (Report(), (any Error)?.none)
        do {
            try await client.sendOutbox()
        } catch {
            obstacle = error
        }
        report.failed = try await local.reportFailures(besides: Set(before.filter { $0.state == .failed }.map(\.id)))
        do {
            let result = try await client.sync()
            (report.changes, report.complete) = (result.changeCount, result.isComplete)
        } catch let error as TocsinError where error.problem?.status == 403 {
            if try await client.fetch(.outbox).isEmpty { warn("nothing was fetched. \(error)") }
        } catch {
            (obstacle, report.complete) = (error, false)
        }
        try await local.reportGap()
        let waitingCount = try await client.fetch(.outbox).count { $0.state == .waiting }
        report.sent = max(0, before.count { $0.state == .waiting } - waitingCount - report.failed)
        await local.reportStranded()
        if let obstacle, waitingCount > 0 || !report.complete {
            let rest = waitingCount > 0 ? "\nItems that wait in the outbox: \(waitingCount)." : ""
            throw CommandError("\(obstacle)\(rest)", status: ExitStatus(of: obstacle))
        }
        if call.arguments.has("json") || Terminal.output.isInteractive {
            call.report(report, "Sent \(report.sent) from the outbox, and fetched \(report.changes) changes.")
        }
        guard report.complete else { throw LocalClient.incomplete }
        return report.failed > 0 ? ExitStatus.failure.rawValue : 0
    }
}
