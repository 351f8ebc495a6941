import TocsinEventLoop
import TocsinKit

@CoreActor
enum SyncCommand {
    static let command = Command(
        "sync", "Send the outbox, then bring the local copy up to date",
        options: [.url, .json],
        details: """
              */5 * * * * tocsin sync    # in a crontab: sends what "tocsin publish" had to keep

            It is silent unless it is at a terminal or something is wrong. With a token that may only publish, it only
            sends the outbox. --json prints {"sent", "failed", "changes", "complete"}.
            """,
        footer: LocalClient.help, run: run)

    private struct Report: Encodable {
        var sent = 0
        var failed = 0
        var changes = 0
        var complete = true
    }

    private static func run(_ call: Invocation) async throws {
        let local = try LocalClient(call)
        let client = local.client
        let before = try await local.client.fetch(.outbox)
        var report = Report()
        var failure: (any Error)?
        do {
            try await client.sendOutbox()
        } catch {
            failure = error
        }
        report.failed = try await local.reportFailures(besides: Set(before.filter { $0.state == .failed }.map(\.id)))
        do {
            let result = try await client.sync()
            report.changes = result.changeCount
            report.complete = result.isComplete
        } catch let error as TocsinError where error.problem?.status == 403 {
            if try await client.fetch(.outbox).isEmpty { warn("nothing was fetched. \(error)") }
        } catch {
            failure = error
            report.complete = false
        }
        try await local.reportGap()
        let waitingCount = try await client.fetch(.outbox).count { $0.state == .waiting }
        report.sent = max(0, before.count { $0.state == .waiting } - waitingCount - report.failed)
        await local.reportStranded()
        if let failure, waitingCount > 0 || !report.complete {
            let rest = waitingCount > 0 ? "\nItems that wait in the outbox: \(waitingCount)." : ""
            throw CommandError("\(failure)\(rest)", status: ExitStatus(of: failure))
        }
        if call.has(.json) || Terminal.output.isInteractive {
            call.report(report, "Sent \(report.sent) from the outbox, and fetched \(report.changes) changes.")
        }
        guard report.complete else { throw LocalClient.incomplete }
        if report.failed > 0 { throw SilentExit(.failure) }
    }
}
