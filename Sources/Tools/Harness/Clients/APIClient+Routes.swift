import TocsinHTTP
import TocsinModel

/// Each call throws the `Problem` of a reply that is not a success. A `topic` or a `user` is an id or a name.
extension APIClient {
    private struct Credential: Decodable {
        var token: String
    }

    private struct TopicRequest: Encodable {
        var name: String
        var retentionSeconds: Int?
    }

    package static let largestPage = 1_000

    package func cluster() async throws -> ClusterStatus {
        try await send("GET", "/api/v1/cluster").decoded()
    }

    package func placement(ofTopic id: String) async throws -> TopicPlacement {
        try await send("GET", "/api/v1/cluster/topics/\(id.percentEncoded())").decoded()
    }

    @discardableResult
    package func createUser(_ name: String, password: String? = nil) async throws -> User {
        try await send("POST", "/api/v1/users", json: ["name": name, "password": password].compactMapValues { $0 })
            .decoded()
    }

    /// As the operator, makes a token of full scope and returns its secret.
    package func createToken(for user: String) async throws -> String {
        try await send("POST", "/api/v1/users/\(user.percentEncoded())/tokens", json: ["label": "drill"])
            .decoded(as: Credential.self).token
    }

    @discardableResult
    package func createTopic(_ name: String, retentionSeconds: Int? = nil) async throws -> Topic {
        try await send("POST", "/api/v1/topics", json: TopicRequest(name: name, retentionSeconds: retentionSeconds))
            .decoded()
    }

    @discardableResult
    package func publish(_ draft: MessageDraft, to topic: String, idempotencyKey: String? = nil) async throws -> Message
    {
        let headers = idempotencyKey.map { [("Idempotency-Key", $0)] } ?? []
        return try await send(
            "POST", "/api/v1/topics/\(topic.percentEncoded())/messages", headers: headers, json: draft
        )
        .decoded()
    }

    /// Returns every page of a topic's history, oldest first unless `filter` says otherwise.
    package func messages(in topic: String, filter: [String: String] = ["order": "asc"]) async throws -> [Message] {
        try await allItems(at: "/api/v1/topics/\(topic.percentEncoded())/messages", filter: filter)
    }

    @discardableResult
    package func registerWebhook(_ url: String) async throws -> Device {
        try await send("POST", "/api/v1/devices", json: ["platform": "webhook", "token": url]).decoded()
    }

    package func devices() async throws -> [Device] {
        try await allItems(at: "/api/v1/devices")
    }

    /// Reads a list to its last page.
    package func allItems<Item: Decodable>(at path: String, filter: [String: String] = [:]) async throws -> [Item] {
        var query: [String: String?] = filter.merging(["limit": "\(Self.largestPage)"]) { given, _ in given }
        var items: [Item] = []
        while true {
            let page: Page<Item> = try await send("GET", path + Self.query(query)).decoded()
            items += page.items
            guard let next = page.next else { return items }
            query["page"] = next
        }
    }
}

extension [Change] {
    /// The messages among the changes, in order and with any repeats.
    package var messages: [Message] {
        compactMap { if case .message(let message) = $0.data { message } else { nil } }
    }
}
