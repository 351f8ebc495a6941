import TocsinEventLoop
import TocsinModel

extension Option {
    fileprivate static let team = Option("team", "TEAM", "Only this team. It may be repeated")
}

@CoreActor
enum ExportCommand {
    static let command = Command(
        "export", "Print your teams' set-up as a file for \"tocsin apply\"",
        options: [.team, .url],
        details: """
              tocsin export --team ops > ops.yml

            It prints members, groups, schedules and topics, with their paging, escalation, rules and checks, as YAML.
            It prints no token, ping URL or other secret, and no override, pause or silence.
            """,
        footer: SetupClient.help, run: run)

    private static func run(_ call: Invocation) async throws {
        let client = try await SetupClient(call)
        let all = try await client.teams()
        let chosen = try call.all(.team).map { typed -> String in
            guard let team = all.first(where: { $0.id == typed || $0.name.comparable == typed.comparable }) else {
                throw CommandError(
                    "you have no team \(quoted(typed)).\(suggestion(for: typed, among: all.map(\.name)))")
            }
            return team.id
        }
        var teams: [PresentTeam] = []
        for team in all where chosen.isEmpty || chosen.contains(team.id) { teams.append(try await client.read(team)) }
        _ = try Terminal.print(SetupExport.text(of: teams))
        if teams.isEmpty { warn("you are in no team, and a person's own topics are not exported.") }
        for team in teams where !team.isReadable {
            warn(
                "the topics and schedules of \(team.name.printable) are left out, since only its members can read them."
            )
        }
    }
}
