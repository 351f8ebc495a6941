import TocsinEventLoop
import TocsinKit
import TocsinModel
import TocsinSettings

extension Option {
    fileprivate static let dryRun = Option(flag: "dry-run", "Check the file and print the diff, and change nothing")
    fileprivate static let prune = Option(flag: "prune", "Delete what the file's teams have and the file does not")
}

@CoreActor
enum ApplyCommand {
    private static let fileByteLimit = 4 << 20
    /// The most mistakes that are printed.
    private static let mistakeLimit = 50

    static let command = Command(
        "apply", "Set teams up as a file says",
        operands: [Operand("FILE")], options: [.dryRun, .prune, .yes, .url],
        details: """
              tocsin apply ops.yml --dry-run
              tocsin apply ops.yml

            FILE is YAML or JSON in the form that "tocsin export" prints, or - for standard input. All of it is checked
            first, and a mistake applies nothing. Overrides, pauses and ping URLs stay as they are.
            Nothing is deleted without --prune, which needs "complete: true" as the file's last line, and asks first at
            a terminal. It deletes topics with all their messages, but never a team.
            """,
        footer: SetupClient.help, run: run)

    private static func run(_ call: Invocation) async throws {
        let path = call.operands[0]
        let fileName = path == "-" ? "standard input" : path
        do {
            let file = try SetupReader.read(
                try readFile(at: path == "-" ? "/dev/stdin" : path, byteLimit: fileByteLimit))
            let client = try await SetupClient(call)
            let teams = try await client.read(teamsOf: file)
            let plan = try SetupPlan(file, teams: teams, caller: client.caller, prunes: call.has(.prune), now: .now)
            try await client.tryOut(plan.changes)
            warnOfTwins(in: file, teams: teams, ownNames: client.ownTopicNames)
            try await carryOut(plan, with: client, call)
        } catch let error as SettingsError {
            throw CommandError("\(fileName): \(error).")
        } catch let mistakes as SetupMistakes {
            var lines = mistakes.all.prefix(mistakeLimit).map { "\(fileName), line \($0.line): \($0.text)".printable }
            if mistakes.all.count > mistakeLimit {
                lines.append("There are \(mistakes.all.count - mistakeLimit) more.")
            }
            throw CommandError((["nothing was applied."] + lines).joined(separator: "\n"))
        }
    }

    private static func carryOut(_ plan: SetupPlan, with client: SetupClient, _ call: Invocation) async throws {
        let changes = plan.changes
        show(changes.flatMap(\.lines))
        if !plan.kept.isEmpty { show(["Not in the file, and kept without --prune:"] + plan.kept.map { "    " + $0 }) }
        guard !changes.isEmpty else { return show(["Nothing to change."]) }
        guard !call.has(.dryRun) else { return show(["Would make \(plan.countText). This was a dry run."]) }
        if changes.contains(where: { $0.kind == .delete }) { try call.confirm("Apply this, with its deletions?") }
        for (index, change) in changes.enumerated() {
            do {
                try await client.make(change)
            } catch {
                throw plan.interruption(
                    at: index, by: "\(Wording.restate(error, among: []))", status: ExitStatus(of: error))
            }
        }
        show(["Made \(plan.countText)."])
    }

    /// A user's own topic wins over a team's of the same name, so their senders would not reach the new one.
    private static func warnOfTwins(in file: SetupFile, teams: [PresentTeam], ownNames: [String]) {
        let own = Set(ownNames.map(\.comparable))
        for (declared, present) in zip(file.teams, teams) {
            let known = Set(present.topics.map(\.topic.name.comparable))
            for name in (declared.value.topics ?? []).map(\.name)
            where own.contains(name.comparable) && !known.contains(name.comparable) {
                warn(
                    "your own topic \(quoted(name).printable) stays apart from the team's new one, and keeps its "
                        + "senders. \"tocsin topics set --team\" would give it to the team instead.")
            }
        }
    }

    private static func show(_ lines: [String]) { Terminal.output.write(lines.map { $0.printable + "\n" }.joined()) }
}
