import TocsinEventLoop
import TocsinHTTP
import TocsinHarness
import TocsinModel

/// A user apart from the load, who stores as much as the cluster lets them.
@CoreActor
final class Flooder {
    private static let bodyBytes = 30_000
    /// A flood that is still taken after this many times a disk's size is not being stored, or not being limited.
    private static let diskMultipleLimit = 2

    private let name: String
    private let token: String
    private let topic: String
    private let messageLimit: Int
    private let endpoints: Endpoints
    private let recorder: Recorder

    init(diskMegabytes: Int, accounts: Accounts, endpoints: Endpoints, recorder: Recorder) async throws {
        self.endpoints = endpoints
        self.recorder = recorder
        let name = "drill-\(recorder.history.seed)-flood"
        self.name = name
        messageLimit = Self.diskMultipleLimit * (diskMegabytes << 20) / Self.bodyBytes
        token = try await accounts.createUser(name)
        topic = try await accounts.createTopic("flood", token: token)
    }

    /// Sends ordinary messages until every node refuses them, and then pages until those are refused too.
    func flood() async throws {
        recorder.say("One user floods the cluster")
        let body = String(repeating: "x", count: Self.bodyBytes)
        let ordinaryCount = try await publishUntilRefused(MessageDraft(body: body))
        recorder.say("Their ordinary messages are refused, after \(ordinaryCount)")
        let alertCount = try await publishUntilRefused(MessageDraft(body: body, priority: 5))
        recorder.say("Their alerts are refused, after \(alertCount)")
        guard alertCount > 0 else { throw ToolError("no alert was taken once ordinary messages were refused") }
        for node in endpoints.nodes {
            try await endpoints.client(node, token: token).send("GET", "/readyz").requireSuccess()
        }
    }

    /// Deletes the topic, waits until its room is given back, and deletes the user.
    func delete() async throws {
        recorder.say("Delete the flood's topic")
        try await client(0).send("DELETE", "/api/v1/topics/\(topic)").requireSuccess()
        for node in endpoints.nodes.indices {
            try await Wait.until("the flood is gone from \(endpoints.nodes[node].name)") {
                let use: StorageUse = try await client(node).send("GET", "/api/v1/storage").decoded()
                return use.usedBytes < Self.bodyBytes
            }
        }
        // Metrics are the first to be refused, and so the last to be taken again.
        try await Wait.until("metrics are taken again") {
            try await client(0).send("POST", "/write", body: Array("drill v=1".utf8)).status == 204
        }
        recorder.say("The room is back. Delete the flood's user")
        try await endpoints.client(endpoints.nodes[0], token: endpoints.operatorToken)
            .send("DELETE", "/api/v1/users/\(name)").requireSuccess()
    }

    private func client(_ turn: Int) -> APIClient { endpoints.client(endpoints[turn], token: token) }

    /// Returns how many were taken. A reply that is neither a success nor a refusal for want of room is a failure.
    private func publishUntilRefused(_ draft: MessageDraft) async throws -> Int {
        var takenCount = 0
        var refusalsInARow = 0
        var turn = 0
        while refusalsInARow < endpoints.nodes.count {
            guard takenCount < messageLimit else { throw ToolError("the flood was never refused") }
            do {
                try await client(turn).publish(draft, to: topic)
                takenCount += 1
                refusalsInARow = 0
            } catch let problem as Problem where ["storage_low", "quota_exceeded"].contains(problem.code) {
                refusalsInARow += 1
            }
            turn += 1
        }
        return takenCount
    }
}
