import Foundation
import Testing
import TocsinEventLoop
import TocsinHTTP
import TocsinHarness
import TocsinModel

@CoreActor
struct OperatingTests {
    @Test func aLoneNodeMakesAPrivateAdminTokenKeepsItAndOpensNoPeerPort() async throws {
        try await Rig.run(nodes: 0) { rig in
            let node = try rig.cluster.addNode()
            node.environment = [:]
            try await node.start()
            try await node.waitUntilReady()
            let path = "\(node.dataFolder)/admin-token"
            #expect(try FileManager.default.attributesOfItem(atPath: path)[.posixPermissions] as? Int == 0o600)
            let token = try String(contentsOfFile: path, encoding: .utf8).trimmingCharacters(in: .newlines)
            #expect(node.log.contains("admin-token") && !node.log.contains(token))
            await #expect(throws: SocketError.self) { try await RawExchange.reply(to: [0], from: node.peerAddress) }

            #expect(try await node.stop() == .code(0))
            try await node.start()
            try await node.waitUntilReady()
            try await node.client(token: token).createUser("alice")
        }
    }

    @Test func anEmptyNodeIsAliveButNotReadyUntilItReachesAPeer() async throws {
        try await Rig.run(nodes: 2) { rig in
            let alice = try await rig.user()
            for node in rig.nodes { try await node.stop() }
            try rig.nodes[0].wipe()
            try await rig.nodes[0].start()
            try await alice.expectRefusal(503, "GET /readyz", "GET /api/v1/topics")

            try await rig.cluster.start()
            #expect(try await alice.topics() == [])
        }
    }

    @Test func logsAreJSONLinesAndNeitherTheyNorTheDatabaseHoldACredential() async throws {
        try await Rig.run(nodes: 2, arguments: ["--log-format", "json", "--log-level", "debug"]) { rig in
            let (password, wrong, hook) = ("correct horse battery", "a mistyped password", "secret-path-of-the-hook")
            let alice = try await rig.user("alice", password: password)
            let session = try await alice.with(token: nil).logIn("alice", password: password)
            _ = try? await alice.with(token: nil).logIn("alice\n{\"forged\"", password: wrong)
            _ = try await alice.with(token: wrong).send("GET /api/v1/topics")
            try await alice.createTopic("alerts")
            let device = try await alice.registerWebhook(rig.webhooks.url(of: hook))
            rig.webhooks.script(hook, [.status(503)])
            try await rig.webhooks.waitForDelivery(of: [alice.publish("disk full").id], to: hook)
            let credentials = [
                password, wrong, session, try #require(alice.token), rig.cluster.secret, rig.cluster.adminToken,
            ]

            for node in rig.nodes {
                #expect(try await node.stop() == .code(0))
                let lines = node.log.split(separator: "\n")
                #expect(!lines.isEmpty)
                for line in lines {
                    let fields = try? JSON.decode([String: String].self, from: Array(line.utf8))
                    #expect(["time", "level", "message"].allSatisfy { fields?[$0] != nil }, "\(line)")
                }
                for secret in credentials + [hook, try #require(device.secret)] { #expect(!node.log.contains(secret)) }
                for name in try FileManager.default.contentsOfDirectory(atPath: node.dataFolder) {
                    let contents = FileManager.default.contents(atPath: "\(node.dataFolder)/\(name)")
                    #expect(credentials.filter { contents?.range(of: Data($0.utf8)) != nil } == [], "\(name)")
                }
            }
        }
    }
}
