import TocsinAccounts
import TocsinEventLoop
import TocsinHTTP
import TocsinModel
import TocsinRecords
import TocsinTopics

/// Topics, their members, and each member's subscription and alias.
@CoreActor
package struct TopicRoutes {
    private let topics: Topics
    private let members: TopicMembers
    private let sharing: Sharing

    package init(topics: Topics, members: TopicMembers, sharing: Sharing) {
        self.topics = topics
        self.members = members
        self.sharing = sharing
    }

    package var routes: [Route] {
        let one = "/api/v1/topics/{topic}"
        return [
            Route("GET", "/api/v1/topics", .user(.read, list)),
            Route("POST", "/api/v1/topics", .user(.manage, create)),
            Route(
                "GET", one, .user(.read) { .json(try await topics.find($0.parameters[0], for: $1, toDo: .read).topic) }),
            Route("PATCH", one, .user(.manage, update)),
            Route("DELETE", one, .user(.manage) { try await delete($0.parameters[0], $0, $1) }),
            Route("PUT", one + "/subscription", .user(.manage, subscribe)),
            Route(
                "DELETE", one + "/subscription",
                .user(.manage) { try await setSubscribed(false, to: $0.parameters[0], $0, $1) }),
            Route("DELETE", "/api/v1/aliases/{name}", .account(removeAlias)),
            Route("GET", one + "/members", .user(.read, listMembers)),
            Route("PUT", one + "/members/{user}", .user(.manage, addMember)),
            Route("DELETE", one + "/members/{user}", .user(.manage, removeMember)),
        ]
    }

    func create(_ request: Request, _ caller: Caller) async throws -> HTTPResponse {
        .json(try await topics.create(try request.json(), for: caller, copies: request.copies).topic)
    }

    func delete(_ reference: String, _ request: Request, _ caller: Caller) async throws -> HTTPResponse {
        try await topics.delete(reference, by: caller, copies: request.copies)
        return .emptyObject
    }

    func setSubscribed(_ isOn: Bool, to reference: String, alias: String? = nil, _ request: Request, _ caller: Caller)
        async throws -> HTTPResponse
    {
        .json(
            try await members.setSubscribed(isOn, to: reference, alias: alias, for: caller, copies: request.copies)
                .topic)
    }

    private func list(_ request: Request, _ caller: Caller) async throws -> HTTPResponse {
        let after = try request.query("page", expecting: "the \"next\" of an earlier reply") { TopicID($0) }
        let size = try request.pageSize()
        let some = try await topics.all(for: caller, after: after, limit: size + 1)
        let items = await some.prefix(size).compactMapYielding { JSON.encode($0.topic) }
        return .page(ofEncoded: items, next: some.count > size ? some[size - 1].id.description : nil)
    }

    private func update(_ request: Request, _ caller: Caller) async throws -> HTTPResponse {
        .json(
            try await topics.update(request.parameters[0], with: try request.json(), by: caller, copies: request.copies)
                .topic)
    }

    private func subscribe(_ request: Request, _ caller: Caller) async throws -> HTTPResponse {
        struct Body: Decodable { let alias: String? }
        let alias = try request.json(as: Body.self).alias
        return try await setSubscribed(true, to: request.parameters[0], alias: alias, request, caller)
    }

    private func removeAlias(_ request: Request, _ account: AccountAccess) async throws -> HTTPResponse {
        try await sharing.removeAlias(request.parameters[0], of: account, copies: request.copies)
        return .emptyObject
    }

    private func listMembers(_ request: Request, _ caller: Caller) async throws -> HTTPResponse {
        try request.page(of: try await members.all(of: request.parameters[0], for: caller), id: \.userId)
    }

    private func addMember(_ request: Request, _ caller: Caller) async throws -> HTTPResponse {
        struct Body: Decodable { let role: Role }
        let role = try request.json(as: Body.self).role
        return .json(
            try await members.grant(
                role, to: request.parameters[1], in: request.parameters[0], by: caller, copies: request.copies))
    }

    private func removeMember(_ request: Request, _ caller: Caller) async throws -> HTTPResponse {
        try await members.revoke(request.parameters[1], from: request.parameters[0], by: caller, copies: request.copies)
        return .emptyObject
    }
}
