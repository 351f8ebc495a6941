import TocsinEventLoop
import TocsinModel
import TocsinRecords
import TocsinSettings

/// Reads and changes teams with the user's token, and with the operator's where that is set and may be used.
@CoreActor
final class SetupClient {
    static let help = """
        It acts as you: see "tocsin login --help". If TOCSIN_ADMIN_TOKEN or TOCSIN_ADMIN_TOKEN_FILE is set, it acts as
        the operator for teams and their members.
        """

    private(set) var caller = SetupCaller()
    /// The user's client, or the operator's when there is no user.
    private let client: NodeClient
    /// The operator's client if there is one, and otherwise the user's.
    private let teamClient: NodeClient
    /// The user's topics, in all teams and in none.
    private var topics: [Topic] = []
    private var newTopicID = ""

    init(_ call: Invocation) async throws {
        caller.isOperator = call.hasOperatorToken
        teamClient = try TeamCommand.client(for: call)
        let hasUser = try call.userToken != nil || Home(call.environment).savedLogin() != nil
        client = hasUser && caller.isOperator ? try NodeClient(call, as: .user()) : teamClient
        guard hasUser else { return }
        guard client.urls == teamClient.urls else {
            throw CommandError.usage(
                "you are signed in at \(client.urls[0]), and the operator's token may be for another cluster. "
                    + "Say which is meant with --url.")
        }
        let user: Person = try await client.json("GET", "/api/v1/me")
        caller.user = user
        topics = try await client.items(at: "/api/v1/topics")
        // Only a token that may change things may list its user's tokens.
        caller.mayChange = try await refusal { try await client.send("GET", "/api/v1/tokens?limit=1") } == nil
    }

    func teams() async throws -> [Team] { try await teamClient.items(at: "/api/v1/teams") }

    /// The names of the user's own topics.
    var ownTopicNames: [String] { topics.filter { $0.owner == caller.user?.id }.map(\.name) }

    /// - Parameter declared: What a file says of the team, if it is read for a plan.
    func read(_ team: Team, for declared: DeclaredTeam? = nil) async throws -> PresentTeam {
        let path = TeamCommand.path(of: team.id)
        var present = PresentTeam(id: team.id, name: team.name)
        present.members = try await teamClient.items(at: path + "/members")
        present.groups = try await teamClient.items(at: path + "/groups")
        guard present.members.contains(where: { $0.userId == caller.user?.id }) else {
            // An apply that stopped just after making a team has left it bare.
            let names: [NamedTopic] = try await teamClient.items(at: path + "/topics")
            present.isReadable = declared != nil && present.members.isEmpty && names.isEmpty
            return present
        }
        present.schedules = try await client.items(at: path + "/schedules")
        let rules: [Rule] = try await client.items(at: "/api/v1/rules")
        let checks: [Check] = try await client.items(at: "/api/v1/checks")
        let escalated = Set((declared?.topics ?? []).filter { $0.value.escalation != nil }.map(\.name.comparable))
        for topic in topics where topic.owner == team.id {
            var found = PresentTopic(topic: topic)
            found.rules = rules.filter { $0.topicId == topic.id }
            found.checks = checks.filter { $0.topicId == topic.id }
            found.isGift = TopicID(topic.id)?.owner != TeamID(team.id)?.owner
            if topic.escalation != nil || escalated.contains(topic.name.comparable) {
                let members: [Member] = try await client.items(
                    at: "/api/v1/topics/\(topic.id.percentEncoded())/members")
                found.guests = members.filter { $0.fromTeam != true }.map(\.person)
            }
            present.topics.append(found)
        }
        return present
    }

    /// What each of a file's teams has, with the server's word on the members who would be new.
    func read(teamsOf file: SetupFile) async throws -> [PresentTeam] {
        let known = try await teams()
        var all: [PresentTeam] = []
        for declared in file.teams {
            var present = PresentTeam(name: declared.name)
            if let team = known.first(where: { $0.name.comparable == declared.name.comparable }) {
                present = try await read(team, for: declared.value)
            }
            let people = present.people
            for member in declared.value.members ?? [] where people.id(of: member.name) == nil {
                guard present.id != nil || caller.isOperator else { break }
                present.candidates[member.name] = try await candidate(member, for: present.id)
            }
            all.append(present)
        }
        return all
    }

    /// Asks the server about the changes that only it can judge, and writes nothing.
    func tryOut(_ changes: [SetupChange]) async throws {
        var mistakes: [FileMistake] = []
        for change in changes where change.needsTrial {
            guard case .team(let path) = change.target,
                let problem = try await refusal(of: {
                    try await teamClient.send(change.method, path + "?dryRun=true", body: change.body)
                })
            else { continue }
            mistakes.append(FileMistake(line: change.line, "\(change.subject): \(problem.detail)"))
        }
        guard mistakes.isEmpty else { throw SetupMistakes(mistakes) }
    }

    func make(_ change: SetupChange) async throws {
        do {
            switch change.target {
            case .team(let path):
                try await teamClient.send(change.method, path, body: change.body)
            case .path(let path):
                try await client.send(change.method, path, body: change.body)
            case .topics:
                let reply = try await client.send(change.method, "/api/v1/topics", body: change.body)
                newTopicID = try JSON.decode(Topic.self, from: reply).id
            case .inNewTopic(let suffix):
                try await client.send(change.method, "/api/v1/topics/" + newTopicID + suffix, body: change.body)
            }
        } catch let problem as Problem where problem.status == 404 && change.kind == .delete {
            // A node whose reply was lost has deleted it already.
        }
    }

    private func candidate(_ member: Declared<Role>, for team: String?) async throws -> Result<Person, Problem> {
        do {
            guard let team else { return .success(try await teamClient.json("GET", UserCommand.path(of: member.name))) }
            let path = "\(TeamCommand.path(of: team))/members/\(member.name.percentEncoded())?dryRun=true"
            let found: Member = try await teamClient.json("PUT", path, body: ["role": member.value])
            return .success(found.person)
        } catch let problem as Problem where Self.isRefusal(problem) {
            return .failure(problem)
        }
    }

    private func refusal(of request: @CoreActor () async throws -> [UInt8]) async throws -> Problem? {
        do {
            _ = try await request()
            return nil
        } catch let problem as Problem where Self.isRefusal(problem) {
            return problem
        }
    }

    /// Whether the request is at fault, and not the token or the node's load.
    private static func isRefusal(_ problem: Problem) -> Bool { ![401, 429].contains(problem.status) }
}
