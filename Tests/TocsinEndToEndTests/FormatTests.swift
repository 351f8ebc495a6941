import Foundation
import Testing
import TocsinEventLoop
import TocsinHTTP
import TocsinHarness
import TocsinModel

/// Every release must open what every earlier one stored. The files in Tests/Fixtures are never changed.
@CoreActor
struct FormatTests {
    private struct Credentials: Decodable {
        let token, revokedToken, cursor: String
    }

    private nonisolated static let formats = ["format-1"]

    @Test(arguments: formats, ["tocsin.db", "backup.db"])
    func aDatabaseOrBackupOpensWholeAndItsCursorGoesOn(format: String, file: String) async throws {
        try await withNode(holding: file, of: format) { rig, folder in
            let credentials = try JSONDecoder().decode(
                Credentials.self, from: Data(contentsOf: folder.appending(path: "credentials.json")))
            let ana = rig.nodes[0].client(token: credentials.token)
            let replies = try JSONSerialization.jsonObject(
                with: Data(contentsOf: folder.appending(path: "replies.json")))
            for (route, then) in try #require(replies as? [String: Any]) {
                let reply = try await ana.send("GET /api/v1/\(route)")
                #expect(
                    Self.has(try JSONSerialization.jsonObject(with: Data(reply.body)), allOf: then),
                    "\(route): \(reply.text)")
            }
            #expect(try await ana.logIn("ANA", password: "correct horse").isEmpty == false)
            #expect(try await ana.with(token: credentials.revokedToken).send("POST /alerts x").status == 401)
            #expect(Set(try await ana.sync().changes.map(\.kind)) == [.topic, .message, .read, .ack])

            try await ana.publish("After the upgrade")
            let page = try await ana.sync(cursor: credentials.cursor)
            let messages = page.changes.compactMap { if case .message(let message) = $0.data { message } else { nil } }
            #expect(!page.reset && !page.gap)
            #expect(
                messages.filter { !$0.tags.contains("check") }.map(\.body) == ["After the cursor", "After the upgrade"])
        }
    }

    @Test(arguments: formats) func aClientsStoreOpensWholeAndSendsItsOutbox(format: String) async throws {
        try await withNode(holding: "tocsin.db", of: format) { rig, folder in
            let shell = Shell(rig, user: nil)
            try await shell.run("install -D -m 600 '\(folder.path)/login.db' $TOCSIN_HOME/login.db")
            #expect(try await shell.json("tocsin messages alerts --offline", as: Message.self).map(\.key) == ["db1"])
            try await shell.run("tocsin sync")
            let bodies = try await shell.json("tocsin messages alerts --offline", as: Message.self).map(\.body)
            #expect(Set(bodies) == ["磁盘 **full**", "After the cursor", "From the outbox"])
        }
    }

    @Test func aPageThatWasAcknowledgedInFormat1BecomesAnAcknowledgedIncident() async throws {
        let soonAfterThePage = try #require(Timestamp(parsing: "2026-12-29T02:00:00Z"))
        let offset = soonAfterThePage.milliseconds - Int64(Date().timeIntervalSince1970 * 1000)
        try await withNode(holding: "tocsin.db", of: "format-1", clockOffset: offset) { rig, folder in
            let credentials = try JSONDecoder().decode(
                Credentials.self, from: Data(contentsOf: folder.appending(path: "credentials.json")))
            let ana = rig.nodes[0].client(token: credentials.token)
            var incident: Incident?
            try await Wait.until("the page is an incident") {
                let page: Page<Incident> = try await ana.send("GET /api/v1/incidents").decoded()
                incident = page.items.first { $0.key == "db1" }
                return incident != nil
            }
            #expect(incident?.acknowledgedBy?.name == "Ana" && incident?.nextPageAt == nil)
        }
    }

    /// By default the node's clock is ten years ahead, which shows that these tests will not begin to fail with age.
    private func withNode(
        holding file: String, of format: String, clockOffset: Int64 = 10 * 365 * 86_400_000,
        _ body: @CoreActor (Rig, URL) async throws -> Void
    ) async throws {
        try await Rig.run { rig in
            let (node, folder) = (rig.nodes[0], URL(filePath: Rig.path("Tests/Fixtures/\(format)")))
            try await node.kill()
            try node.wipe()
            let copy = try rig.file(holding: Data(contentsOf: folder.appending(path: file)))
            try await Shell(rig, user: nil).run(
                file == "backup.db"
                    ? "tocsin restore \(copy) --data \(node.dataFolder)"
                    : "install -D \(copy) \(node.dataFolder)/\(file)")
            node.arguments += ["--clock-offset-file", try rig.file(holding: "\(clockOffset)".utf8)]
            try await rig.cluster.start()
            try await body(rig, folder)
        }
    }

    /// Later releases may add fields.
    private static func has(_ now: Any?, allOf then: Any) -> Bool {
        if let then = then as? [String: Any] { return then.allSatisfy { has((now as? [String: Any])?[$0], allOf: $1) } }
        guard let then = then as? [Any] else { return now.map { "\($0)" } == "\(then)" }
        guard let now = now as? [Any], now.count == then.count else { return false }
        return zip(now, then).allSatisfy { has($0, allOf: $1) }
    }
}
