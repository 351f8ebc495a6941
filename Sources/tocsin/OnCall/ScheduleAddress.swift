import TocsinEventLoop
import TocsinHTTP
import TocsinModel
import TocsinUnicode

/// The schedule that an operand means: `TEAM:NAME`, or a name alone where only one team can be meant.
@CoreActor
struct ScheduleAddress {
    /// An id or a name.
    let team: String
    let name: String

    var path: String { "/api/v1/teams/\(team.percentEncoded())/schedules/\(name.percentEncoded())" }

    /// - Parameter mayBeNew: A name that no team has is then taken for one of the caller's only team.
    init(_ text: String, at client: NodeClient, mayBeNew: Bool = false) async throws {
        let parts = text.split(separator: ":", maxSplits: 1).map { String($0).withoutOuterSpaces }
        guard parts.count < 2 else {
            team = parts[0]
            name = parts[1]
            return
        }
        name = text
        let all: [OnCall] = try await client.items(at: "/api/v1/on-call?gaps=true")
        var teams = all.filter { $0.schedule.folded == text.folded }.map(\.team)
        if teams.isEmpty, mayBeNew {
            let own: [Team] = try await client.items(at: "/api/v1/teams")
            teams = own.map(\.name)
        }
        guard let first = teams.first else {
            throw CommandError(
                mayBeNew
                    ? "you are in no team. A schedule belongs to one, so ask the operator to add you."
                    : "there is no schedule \(String(reflecting: text)). \"tocsin oncall\" lists them.")
        }
        guard teams.count == 1 else {
            throw CommandError.usage("say which team's: \(teams.map { "\($0):\(text)" }.joined(separator: " or ")).")
        }
        team = first
    }
}
