import TocsinAccounts
import TocsinEventLoop
import TocsinHTTP
import TocsinModel
import TocsinPaging
import TocsinRecords
import TocsinTopics

/// Teams, their members and groups, and what they keep. `AccountRoutes` has their tokens.
@CoreActor
package struct TeamRoutes {
    private struct RoleBody: Decodable {
        let role: Role
    }

    private let teams: Teams
    private let topics: Topics
    private let quotas: StorageQuotas

    private let checks: EscalationChecks

    package init(teams: Teams, topics: Topics, quotas: StorageQuotas, checks: EscalationChecks) {
        self.checks = checks
        self.teams = teams
        self.topics = topics
        self.quotas = quotas
    }

    package var routes: [Route] {
        let one = "/api/v1/teams/{team}"
        return [
            Route("GET", "/api/v1/teams", .operatorOrUser(.read) { try $0.page(of: teams.all(for: $1), id: \.id) }),
            Route("POST", "/api/v1/teams", .operator(create)),
            Route("GET", one, .team(among: teams, .read, as: .reader) { .json($1.team) }),
            Route("DELETE", one, .operator(delete)),
            Route("GET", one + "/members", .team(among: teams, .read, as: .reader, listMembers)),
            Route("PUT", one + "/members/{user}", .team(among: teams, .manage, as: .manager, addMember)),
            Route("DELETE", one + "/members/{user}", .team(among: teams, .manage, as: .reader, removeMember)),
            Route("GET", one + "/groups", .team(among: teams, .read, as: .reader, listGroups)),
            Route("PUT", one + "/groups/{group}", .team(among: teams, .manage, as: .manager, addGroup)),
            Route("DELETE", one + "/groups/{group}", .team(among: teams, .manage, as: .manager, removeGroup)),
            Route("GET", one + "/topics", .team(among: teams, .read, as: .reader, listTopics)),
            Route("PUT", one + "/topics/{topic}", .operator(adopt)),
            Route("GET", one + "/storage", .team(among: teams, .manage, as: .manager, describeStorage)),
            Route("PUT", one + "/quota", .operator(setQuota)),
            Route("DELETE", one + "/quota", .operator { try await setQuota(nil, $0, $1) }),
        ]
    }

    private func create(_ request: Request, _ proof: Operator) async throws -> HTTPResponse {
        struct Body: Decodable { let name: String }
        let name = try request.json(as: Body.self).name
        return .json(try await teams.create(name: name, by: proof, copies: request.copies).team)
    }

    private func delete(_ request: Request, _ proof: Operator) async throws -> HTTPResponse {
        let team = try teams.find(request.parameters[0], for: proof)
        try await topics.delete(team, isForced: try request.isForced(), by: proof, copies: request.copies)
        return .emptyObject
    }

    private func listMembers(_ request: Request, _ team: TeamAccess) throws -> HTTPResponse {
        try request.page(of: checks.members(of: team), id: \.userId)
    }

    private func addMember(_ request: Request, _ team: TeamAccess) async throws -> HTTPResponse {
        let role = try request.json(as: RoleBody.self).role
        return .json(
            try await teams.grant(
                role, to: request.parameters[1], in: team, isDryRun: try isDryRun(request), copies: request.copies))
    }

    private func removeMember(_ request: Request, _ team: TeamAccess) async throws -> HTTPResponse {
        try await teams.revoke(
            request.parameters[1], from: team, isDryRun: try isDryRun(request), copies: request.copies)
        return .emptyObject
    }

    private func isDryRun(_ request: Request) throws -> Bool {
        try request.query("dryRun", expecting: "true or false") { Bool($0) } ?? false
    }

    private func listGroups(_ request: Request, _ team: TeamAccess) throws -> HTTPResponse {
        try request.page(of: teams.groups.all(of: team), id: \.name)
    }

    private func addGroup(_ request: Request, _ team: TeamAccess) async throws -> HTTPResponse {
        let group = TeamGroup(name: request.parameters[1], role: try request.json(as: RoleBody.self).role)
        try await teams.groups.set(group.role, ofGroup: group.name, in: team, copies: request.copies)
        return .json(group)
    }

    private func removeGroup(_ request: Request, _ team: TeamAccess) async throws -> HTTPResponse {
        try await teams.groups.set(nil, ofGroup: request.parameters[1], in: team, copies: request.copies)
        return .emptyObject
    }

    private func listTopics(_ request: Request, _ team: TeamAccess) async throws -> HTTPResponse {
        try request.page(of: try await topics.names(ofTopicsOf: team), id: \.id)
    }

    private func adopt(_ request: Request, _ proof: Operator) async throws -> HTTPResponse {
        let team = try teams.find(request.parameters[0], for: proof)
        return .json(
            try await topics.give(topicWithID: request.parameters[1], to: team, by: proof, copies: request.copies))
    }

    private func describeStorage(_ request: Request, _ team: TeamAccess) async throws -> HTTPResponse {
        .json(try await quotas.use(of: AccountAccess(team)))
    }

    private func setQuota(_ request: Request, _ proof: Operator) async throws -> HTTPResponse {
        struct Body: Decodable { let quotaBytes: Int }
        return try await setQuota(try request.json(as: Body.self).quotaBytes, request, proof)
    }

    private func setQuota(_ bytes: Int?, _ request: Request, _ proof: Operator) async throws -> HTTPResponse {
        let team = try teams.find(request.parameters[0], for: proof)
        try await quotas.setQuota(bytes, of: team.id, by: proof, copies: request.copies)
        return .emptyObject
    }
}
