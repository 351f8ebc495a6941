import TocsinAccounts
import TocsinModel
import TocsinSettings

extension TeamPlanner {
    /// Adds members, and changes their roles.
    ///
    /// - Returns: The changes that must come last: removals, and then any that costs the caller their own rights.
    func planMembers() -> [SetupChange] {
        guard let members = declared.value.members else { return [] }
        admitCandidates()
        var lines: [String: Int] = [:]
        var ownChange: SetupChange?
        let firstIndex = changes.count
        for member in members {
            guard let id = id(ofMember: member) else { continue }
            if let earlier = lines.updateValue(member.place.line, forKey: id) {
                note(line: member.place.line, "\(quoted(member.name)) is the same person as on line \(earlier).")
            }
            roles[id] = member.value
            guard let change = grant(to: member, id: id) else { continue }
            if id != caller.user?.id {
                changes.append(change)
            } else if member.value == .manager {
                changes.insert(change, at: firstIndex)
            } else {
                ownChange = change
            }
        }
        var removals: [SetupChange] = []
        for member in present.members where roles[member.userId] == nil && member.fromGroup != true {
            guard let change = removal(of: member) else { continue }
            leavers.insert(member.userId)
            if member.userId == caller.user?.id { ownChange = change } else { removals.append(change) }
        }
        checkThatAManagerStays()
        return removals + [ownChange].compactMap(\.self)
    }

    func planGroups() {
        guard let groups = declared.value.groups else { return }
        let line = declared.place.line(of: "groups")
        for group in groups {
            guard checked(at: group.place, { try TeamGroups.check(name: group.name) }) != nil else { continue }
            let old = present.groups.first { $0.name == group.name }
            add(
                change(
                    "group \(group.name) of \(name)", from: old.map { ["role: \($0.role.rawValue)"] },
                    to: ["role: \(group.value.rawValue)"], line: group.place.line,
                    .team("\(path)/groups/\(group.name.percentEncoded())"), body: ["role": group.value]))
        }
        for group in present.groups where !groups.contains(where: { $0.name == group.name }) {
            add(
                deletion(
                    "group \(group.name) of \(name)", line: line,
                    .team("\(path)/groups/\(group.name.percentEncoded())"),
                    loses: "Its people leave the team, unless they are members in another way."))
        }
        let added = groups.count { group in !present.groups.contains { $0.name == group.name } }
        checkRoom(
            for: "groups", present: present.groups.count, added: added, limit: TeamGroups.perTeamLimit, line: line)
        let demotesManagers = present.groups.contains { $0.role == .manager && finalRole(of: $0) != .manager }
        if demotesManagers, !caller.isOperator, let own = ownMembership, own.fromGroup == true,
            roles[own.userId] != .manager
        {
            note(line: line, "This may end your own role midway, which a group gives you. List yourself as a manager.")
        }
    }

    /// The id of somebody whom a schedule or a step names. Nil, with a mistake, if they will not be there.
    func id(
        of reference: String, writtenAs typed: String? = nil, among people: People, guests: [Person] = [], line: Int
    ) -> String? {
        guard let id = people.id(of: reference) else {
            guard !refusedNames.contains(reference.comparable) else { return nil }
            let isShared = people.names.contains { $0.comparable == reference.comparable }
            note(
                line: line,
                isShared
                    ? "Several people are called \(quoted(reference)). Give the id, which \"tocsin team members\" shows."
                    : "\(quoted(reference)) is not a member of \(quoted(name))."
                        + suggestion(for: reference, among: people.names) + " Members are listed under \"members\".")
            return nil
        }
        guard !leavers.contains(id) || guests.contains(where: { $0.id == id }) else {
            note(
                line: line,
                "\(quoted(typed ?? reference)) is not under \"members\", so --prune would remove them from the team."
            )
            return nil
        }
        return id
    }

    private func admitCandidates() {
        let answers = present.candidates.compactMapValues { try? $0.get() }
        people = People(Array(Set(present.members.map(\.person) + answers.values)))
        for (reference, person) in answers { people.answers[reference.comparable] = person.id }
    }

    private func id(ofMember member: Declared<Role>) -> String? {
        switch present.candidates[member.name] {
        case .success(let person):
            return person.id
        case nil:
            return present.people.id(of: member.name) ?? id(of: member.name, among: people, line: member.place.line)
        case .failure(let problem):
            refusedNames.insert(member.name.comparable)
            let unknown =
                "There is no user \(quoted(member.name)).\(suggestion(for: member.name, among: people.names)) "
                + "The operator adds one with \"tocsin user invite\"."
            note(line: member.place.line, problem.status == 404 ? unknown : problem.detail)
            return nil
        }
    }

    private func grant(to member: Declared<Role>, id: String) -> SetupChange? {
        let old = present.members.first { $0.userId == id }
        // A newcomer goes by what was typed, so that the server judges whether an address can be trusted.
        let reference = old == nil ? member.name : id
        return change(
            "member \(member.name) of \(name)",
            from: old.map { ["role: \($0.role.rawValue)" + ($0.fromGroup == true ? " (from a group)" : "")] },
            to: ["role: \(member.value.rawValue)"], line: member.place.line,
            .team("\(path)/members/\(reference.percentEncoded())"), body: ["role": member.value])
    }

    private func removal(of member: Member) -> SetupChange? {
        var change = deletion(
            "member \(people.label(of: member.userId)) of \(name)", line: declared.place.line(of: "members"),
            .team("\(path)/members/\(member.userId.percentEncoded())"),
            loses: "They lose the team's topics, and their shifts and overrides end. Their account stays.")
        // A group that would add them again may be one that is deleted first.
        change?.needsTrial = !present.groups.isEmpty && present.groups.allSatisfy { finalRole(of: $0) != nil }
        return change
    }

    private func finalRole(of group: TeamGroup) -> Role? {
        guard let groups = declared.value.groups else { return group.role }
        return groups.first { $0.name == group.name }?.value ?? (prunes ? nil : group.role)
    }

    private func checkThatAManagerStays() {
        let managers = present.members.filter { $0.role == .manager }
        let stays = managers.contains { roles[$0.userId] == nil && !leavers.contains($0.userId) }
        let isNamed =
            roles.values.contains(.manager) || declared.value.groups?.contains { $0.value == .manager } == true
        guard !managers.isEmpty, !stays, !isNamed, refusedNames.isEmpty else { return }
        note(line: declared.place.line(of: "members"), "This would leave \(quoted(name)) without a manager.")
    }
}
