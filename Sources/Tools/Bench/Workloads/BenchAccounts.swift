import TocsinEventLoop
import TocsinHarness
import TocsinModel

/// The users and topics that a test publishes to.
struct BenchAccounts {
    struct Topic {
        var name: String
        /// The token of the topic's owner.
        var token: String?
    }

    var tokens: [String?]
    var topics: [Topic]
}

extension Bench {
    private struct Credential: Decodable {
        var token: String
    }

    func name(_ kind: String, _ number: Int) -> String {
        "bench-\(plan.name ?? String(run, radix: 16))-\(kind)\(number)"
    }

    func makeAccounts() async throws -> BenchAccounts {
        let tokens: [String?]
        if case .user(let token) = target.credential, plan.users == 1 {
            tokens = [token]
        } else {
            tokens = try await makeUsers("user", count: plan.users)
        }
        let topics = (0..<plan.topics).map {
            BenchAccounts.Topic(name: name("topic", $0), token: tokens[$0 % tokens.count])
        }
        if case .user(let token) = target.credential {
            // ntfy's topics, Nchan's channels and NATS's subjects need no making.
            guard plan.api == .native else { return BenchAccounts(tokens: tokens, topics: topics) }
            // This fails on a wrong token as every other request of a test does, with advice.
            try await call("Signing in", count: 1) { _ in Request("GET", "/api/v1/devices", token: token) }
            guard try await target.clients(token: token)[0].devices().isEmpty else {
                throw ToolError("this user has devices, which would be pushed every message. Use a user without any.")
            }
        }
        try await call("Making topics", count: topics.count, mayExist: plan.name != nil) {
            Request("POST", "/api/v1/topics", token: topics[$0].token, body: #"{"name":"\#(topics[$0].name)"}"#)
        }
        if case .user = target.credential {
            removals += topics.map { Request("DELETE", "/api/v1/topics/\($0.name)", token: $0.token) }
        }
        for topic in topics.suffix(setUpConnections) {
            try await waitUntilEveryNodeShows(topic.name, to: topic.token)
        }
        return BenchAccounts(tokens: tokens, topics: topics)
    }

    /// Returns a token for each new user.
    func makeUsers(_ kind: String, count: Int) async throws -> [String] {
        guard case .operator(let token) = target.credential else {
            throw ToolError("this test makes users, so it needs the operator's token and no TOCSIN_TOKEN.")
        }
        let names = (0..<count).map { name(kind, $0) }
        try await call("Making users", count: count, mayExist: plan.name != nil) {
            Request("POST", "/api/v1/users", token: token, body: #"{"name":"\#(names[$0])"}"#)
        }
        if !plan.keepsData {
            removals += names.map { Request("DELETE", "/api/v1/users/\($0)?force=true", token: token) }
        }
        return try await call("Making tokens", count: count) {
            Request("POST", "/api/v1/users/\(names[$0])/tokens", token: token, body: "{}")
        }.map { try JSON.decode(Credential.self, from: $0).token }
    }

    /// A write is answered before the last replica has it.
    func waitUntilEveryNodeShows(_ topic: String, to token: String?) async throws {
        for client in target.clients(token: token) {
            try await Wait.until("\(client.url) has the test's topics") {
                try await client.send("GET", "/api/v1/topics/\(topic)").requireSuccess()
                return true
            }
        }
    }
}
