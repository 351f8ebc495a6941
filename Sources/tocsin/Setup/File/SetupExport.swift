import TocsinModel

/// Writes what teams have as a set-up file, in an order that depends on their names alone.
enum SetupExport {
    static func text(of teams: [PresentTeam]) -> String {
        let blocks = teams.sorted { $0.name.comparable < $1.name.comparable }.flatMap { team in
            SetupText.block(team.name, lines(of: team))
        }
        let end = [
            "", "# This stays last. It shows \"tocsin apply --prune\" that nothing is cut off.", "complete: true",
        ]
        return (SetupText.block("teams", blocks) + end).map { $0 + "\n" }.joined()
    }

    private static func lines(of team: PresentTeam) -> [String] {
        let people = team.people
        let members = team.members.filter { $0.fromGroup != true }.map { (people.label(of: $0.userId), $0.role) }
        var lines = SetupText.block("members", roles(members))
        if !team.groups.isEmpty { lines += SetupText.block("groups", roles(team.groups.map { ($0.name, $0.role) })) }
        guard team.isReadable else { return lines }
        let schedules = team.schedules.map { ($0.name, people.lines(of: $0)) }
        let topics = team.topics.compactMap { topic -> (String, [String])? in
            let lines = self.lines(of: topic, people: people)
            return topic.isForNotices && lines.isEmpty ? nil : (topic.topic.name, lines)
        }
        return lines + section("schedules", schedules) + section("topics", topics)
    }

    private static func lines(of topic: PresentTopic, people: People) -> [String] {
        var lines = SetupText.lines(of: topic.topic, name: people.with(topic.guests).label)
        if !topic.rules.isEmpty {
            lines += section("rules", topic.rules.map { ($0.name, SetupText.lines(of: $0.settings)) })
        }
        if !topic.checks.isEmpty {
            lines += section("checks", topic.checks.map { ($0.name, SetupText.lines(of: $0.settings)) })
        }
        return lines
    }

    private static func roles(_ all: [(String, Role)]) -> [String] {
        all.sorted { ($0.0.comparable, $0.0) < ($1.0.comparable, $1.0) }
            .map { "\(SetupText.scalar($0.0)): \($0.1.rawValue)" }
    }

    private static func section(_ key: String, _ all: [(String, [String])]) -> [String] {
        SetupText.block(key, all.sorted { $0.0.comparable < $1.0.comparable }.flatMap { SetupText.block($0.0, $0.1) })
    }
}
