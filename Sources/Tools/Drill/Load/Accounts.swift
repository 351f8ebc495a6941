import TocsinEventLoop
import TocsinHTTP
import TocsinHarness
import TocsinModel

/// The users, topics and devices that a drill makes for itself.
@CoreActor
final class Accounts {
    struct Account {
        let name: String
        let token: String
        let topics: [String]
    }

    /// Enough for every node of a small cluster to hold some partitions and send some pushes.
    private static let userCount = 6
    private static let topicsPerUser = 2

    private(set) var all: [Account] = []
    private let endpoints: Endpoints
    /// The users to delete at the end, including any whose creation got no reply.
    private var names: [String] = []

    init(endpoints: Endpoints) {
        self.endpoints = endpoints
    }

    /// The names are `prefix` and a number. They decide the partitions.
    func create(prefix: String) async throws {
        for number in 1...Self.userCount {
            try Task.checkCancellation()
            let name = "\(prefix)-\(number)"
            let token = try await createUser(name)
            var topics: [String] = []
            for number in 1...Self.topicsPerUser {
                topics.append(try await createTopic("load-\(number)", token: token))
            }
            all.append(Account(name: name, token: token, topics: topics))
        }
    }

    /// Returns the user's token.
    func createUser(_ name: String) async throws -> String {
        names.append(name)
        return try await endpoints.atAnyNode(token: endpoints.operatorToken) {
            try await $0.createUser(name)
            return try await $0.createToken(for: name)
        }
    }

    func createTopic(_ name: String, token: String) async throws -> String {
        try await endpoints.atAnyNode(token: token) {
            try await $0.createTopic(name, retentionSeconds: History.retentionSeconds).id
        }
    }

    func registerDevices(at receiver: WebhookReceiver) async throws {
        for account in all {
            _ = try await endpoints.atAnyNode(token: account.token) {
                try await $0.registerWebhook(receiver.url(of: account.name))
            }
        }
    }

    /// Returns the names of the users that could not be deleted.
    func delete() async -> [String] {
        while let name = names.last {
            let isGone = try? await endpoints.atAnyNode(token: endpoints.operatorToken) {
                let response = try await $0.send("DELETE", "/api/v1/users/\(name)?force=true")
                if response.status != 404 { try response.requireSuccess() }
                return true
            }
            guard isGone == true else { break }
            names.removeLast()
        }
        return names
    }
}
