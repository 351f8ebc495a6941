import TocsinModel
import TocsinSettings

/// The requests that bring the cluster to what a file says, in an order in which each can succeed. If they stop
/// anywhere, the plan that is made next has the rest.
struct SetupPlan {
    private(set) var changes: [SetupChange] = []
    /// What the file does not have, and only `--prune` would remove.
    private(set) var kept: [String] = []

    /// - Parameter teams: What each of the file's teams has now, in the file's order.
    init(_ file: SetupFile, teams: [PresentTeam], caller: SetupCaller, prunes: Bool, now: Timestamp)
        throws(SetupMistakes)
    {
        var mistakes: [FileMistake] = []
        for (declared, present) in zip(file.teams, teams) {
            let planner = TeamPlanner(declared, present: present, caller: caller, prunes: prunes, now: now)
            planner.plan()
            changes += planner.changes
            kept += planner.kept
            mistakes += planner.mistakes
        }
        if prunes, !file.isComplete {
            let advice = "--prune needs \"complete: true\" as the file's last line, to show that nothing is cut off."
            mistakes.append(FileMistake(line: 1, advice))
        }
        guard mistakes.isEmpty else { throw SetupMistakes(mistakes) }
    }

    var countText: String { changes.count == 1 ? "1 change" : "\(changes.count) changes" }

    /// Says what was done before the change at an index failed, and what was not.
    func interruption(at index: Int, by cause: String, status: ExitStatus) -> CommandError {
        let failed = changes[index]
        var lines = ["stopped after \(index) of \(countText): \(cause)"]
        lines += changes[..<index].map { "Done: \($0.lines[0])" }
        lines.append("\(status == .unreachable ? "Perhaps done" : "Refused"): \(failed.lines[0]) (line \(failed.line))")
        lines += changes[(index + 1)...].map { "Not done: \($0.lines[0])" }
        lines.append("Apply the file again to finish.")
        return CommandError(lines.map(\.printable).joined(separator: "\n"), status: status)
    }
}

/// One request, and what it does in the words of the file.
struct SetupChange {
    enum Kind {
        case add, change, delete
    }

    enum Target: Equatable {
        /// A path that the operator may call too.
        case team(String)
        case path(String)
        /// Makes a topic.
        case topics
        /// A path below the topic that was made last, whose id is not known before.
        case inNewTopic(String)
    }

    let kind: Kind
    /// Such as `check backup in ops:jobs`.
    let subject: String
    /// The line that asks for it. For a deletion, that of the section which lacks the thing.
    let line: Int
    let method: String
    let target: Target
    var body: [UInt8] = []
    /// Each line begins with `+`, `-` or a space.
    var diff: [String] = []
    /// What is lost by it, or may come as a surprise.
    var warning: String?
    /// Only the server can tell whether it will be refused, so it is first sent as a dry run.
    var needsTrial = false

    var lines: [String] {
        let sign =
            switch kind {
            case .add: "+"
            case .change: "~"
            case .delete: "-"
            }
        return ["\(sign) \(subject)"] + (diff + [warning.map { "! " + $0 }].compactMap(\.self)).map { "    " + $0 }
    }

    /// All the lines of both, with those marked that only one has.
    static func diff(from old: [String], to new: [String]) -> [String] {
        var removed: Set<Int> = []
        var inserted: Set<Int> = []
        for step in new.difference(from: old) {
            switch step {
            case .remove(let offset, _, _): removed.insert(offset)
            case .insert(let offset, _, _): inserted.insert(offset)
            }
        }
        var lines: [String] = []
        var oldIndex = 0
        for newIndex in 0...new.count {
            while removed.contains(oldIndex) {
                lines.append("- " + old[oldIndex])
                oldIndex += 1
            }
            guard newIndex < new.count else { break }
            lines.append((inserted.contains(newIndex) ? "+ " : "  ") + new[newIndex])
            if !inserted.contains(newIndex) { oldIndex += 1 }
        }
        return lines
    }
}
