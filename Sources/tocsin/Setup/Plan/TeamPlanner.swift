import TocsinAccounts
import TocsinModel
import TocsinSettings

/// Plans one team. Values are judged by the server's own code, and only where they differ from what the cluster has,
/// so that an export applies even if it has something that would be refused today.
final class TeamPlanner {
    let declared: Declared<DeclaredTeam>
    let present: PresentTeam
    let caller: SetupCaller
    let prunes: Bool
    let now: Timestamp

    var changes: [SetupChange] = []
    var kept: [String] = []
    var mistakes: [FileMistake] = []

    /// The present members and those who are to be added.
    var people: People
    /// The file's members, by id.
    var roles: [String: Role] = [:]
    /// The ids of the members who are to be removed.
    var leavers: Set<String> = []
    /// The file's members whom the server has refused. That mistake is not repeated wherever they are named.
    var refusedNames: Set<String> = []

    init(_ declared: Declared<DeclaredTeam>, present: PresentTeam, caller: SetupCaller, prunes: Bool, now: Timestamp) {
        self.declared = declared
        self.present = present
        self.caller = caller
        self.prunes = prunes
        self.now = now
        people = present.people
    }

    var name: String { present.name }
    var path: String { "/api/v1/teams/" + (present.id ?? name).percentEncoded() }
    var ownMembership: Member? { present.members.first { $0.userId == caller.user?.id } }

    func plan() {
        guard present.id != nil || planNewTeam() else { return }
        let lastChanges = planMembers()
        if present.isReadable {
            planSchedules()
            planTopics()
            pruneSchedules()
        } else if declared.value.schedules != nil || declared.value.topics != nil {
            note(line: declared.place.line, lackOfManager)
        }
        planGroups()
        changes += lastChanges
        checkRights()
    }

    func note(line: Int, _ text: String) { mistakes.append(FileMistake(line: line, text)) }

    /// Runs some of the server's validation. Nil if that refuses, which is then noted as a mistake.
    @discardableResult
    func checked<Value>(at place: SetupPlace, _ check: () throws -> Value) -> Value? {
        do {
            return try check()
        } catch {
            mistakes.append(place.mistake(error as? Problem ?? .invalid("field", "\(error)")))
            return nil
        }
    }

    /// Nil if the lines are the same.
    ///
    /// - Parameter old: Nil for something new.
    func change(
        _ subject: String, from old: [String]?, to new: [String], line: Int, method: String = "PUT",
        _ target: SetupChange.Target, body: some Encodable
    ) -> SetupChange? {
        guard old != new else { return nil }
        return SetupChange(
            kind: old == nil ? .add : .change, subject: subject, line: line, method: method, target: target,
            body: JSON.encode(body), diff: SetupChange.diff(from: old ?? [], to: new))
    }

    func add(_ change: SetupChange?) {
        if let change { changes.append(change) }
    }

    /// Nil without `--prune`, and the thing is then listed as kept.
    func deletion(_ subject: String, line: Int, _ target: SetupChange.Target, loses warning: String) -> SetupChange? {
        guard prunes else {
            kept.append(subject)
            return nil
        }
        return SetupChange(
            kind: .delete, subject: subject, line: line, method: "DELETE", target: target, warning: warning)
    }

    /// Things are made before any is deleted, so both count.
    func checkRoom(for noun: String, present: Int, added: Int, limit: Int, line: Int) {
        guard added > 0, present + added > limit else { return }
        note(line: line, "A team may have \(limit) \(noun). This one has \(present), and the file adds \(added).")
    }

    private func planNewTeam() -> Bool {
        let line = declared.place.line
        guard checked(at: SetupPlace(line: line), { try Teams.checkedName(name) }) != nil else { return false }
        guard caller.isOperator else {
            note(
                line: line,
                "You are in no team \(quoted(name)). Have one of its managers add you. To make it, set "
                    + "TOCSIN_ADMIN_TOKEN too.")
            return false
        }
        add(
            change(
                "team \(name)", from: nil, to: [], line: line, method: "POST", .team("/api/v1/teams"),
                body: ["name": name]))
        return true
    }

    private var lackOfManager: String {
        guard let user = caller.user else {
            return "The operator cannot change topics or schedules. Run \"tocsin login\" as a manager of "
                + "\(quoted(name)), or set TOCSIN_TOKEN to a token of theirs."
        }
        let cure =
            present.isReadable && caller.isOperator
            ? "List them as one under \"members\"." : "\"tocsin team add\" makes them one."
        return "This needs a manager of \(quoted(name)), and \(user.name) is none. \(cure)"
    }

    private func checkRights() {
        let needingUser = changes.first { change in
            if case .team = change.target { !caller.isOperator } else { true }
        }
        guard let change = needingUser else { return }
        let becomesManager = caller.isOperator && caller.user.flatMap { roles[$0.id] } == .manager
        if ownMembership?.role != .manager, !becomesManager {
            note(line: change.line, lackOfManager)
        } else if !caller.mayChange {
            note(line: change.line, "This needs a token with the scope full, and yours may only read.")
        }
    }
}
