import Foundation
import Testing
import TocsinCrypto
import TocsinEventLoop
import TocsinHTTP
import TocsinHarness
import TocsinModel
import TocsinSQLite

@CoreActor
struct RestoreTests {
    @Test func goingBackInTimeResetsTheCursorsThatHaveSeenTheFutureAndNoOthers() async throws {
        try await Rig.run { rig in
            let node = rig.nodes[0]
            let backup = rig.newPath()
            let alice = try await rig.user()
            let topic = try await alice.createTopic("alerts")
            try await alice.publish("kept")
            let past = try await alice.sync().cursor
            let pastOfFirstRelease = try withoutHistory(past, at: node)
            try #require(try await rig.tocsin("backup", backup).exit == .code(0))

            // An alias is in the directory, so this cursor has seen no later write to the shard.
            try await alice.setAlias("later", of: topic)
            let aliased = try await alice.sync(cursor: past).cursor
            try await alice.perform("DELETE /api/v1/topics/\(topic.id)")
            try await alice.perform("POST /abandoned lost")
            let deleted = try await alice.sync(cursor: aliased).cursor
            let shell = Shell(rig, user: alice)
            try await shell.run("tocsin sync")

            try await node.stop()
            try #require(try await rig.tocsin("restore", backup, "--data", node.dataFolder).exit == .code(0))
            try await rig.cluster.start()
            try await alice.publish("new")
            for cursor in [past, pastOfFirstRelease] {
                let page = try await alice.sync(cursor: cursor)
                #expect(!page.reset && page.changes.messages.map(\.body) == ["new"])
            }
            let future = [aliased, deleted]
            for cursor in future + (try future.map { try withoutHistory($0, at: node, byteCount: 22) }) {
                let page = try await alice.sync(cursor: cursor)
                #expect(page.reset && page.changes.messages.map(\.body) == ["kept", "new"])
                #expect(try await !alice.sync(cursor: page.cursor).reset)
            }
            try await shell.run("tocsin sync")
            let stored = try await shell.json("tocsin messages --offline", as: Message.self)
            #expect(stored.map(\.body).sorted() == ["kept", "new"])
        }
    }

    @Test func emptyNodesWaitForTheDataAndACursorIsResetWhileOneIsStillDown() async throws {
        try await Rig.run(nodes: 3) { rig in
            let backup = rig.newPath()
            let alice = try await rig.user()
            try await alice.perform("POST /alerts kept")
            try #require(try await rig.tocsin("backup", backup).exit == .code(0))
            try await alice.publish("lost")
            let future = try await alice.sync().cursor
            for node in rig.nodes {
                try await node.kill()
                try node.wipe()
            }
            try #require(try await rig.tocsin("restore", backup, "--data", rig.nodes[0].dataFolder).exit == .code(0))

            let empty = Array(rig.nodes[1...])
            for node in empty { try await node.start() }
            try await Wait.until("the empty nodes have met") { empty.allSatisfy { $0.log.contains("A node is up") } }
            for node in empty { try await alice.on(node).expectRefusal(503, "POST /alerts early", "GET /readyz") }

            try await rig.nodes[2].kill()
            try await rig.nodes[0].start()
            try await rig.nodes[0].waitUntilReady()
            let page = try await alice.sync(cursor: future)
            #expect(page.reset && page.changes.messages.map(\.body) == ["kept"])
        }
    }

    @Test func emptyNodesThatMayNotBeginAClusterWaitForDataThatTheyWereNotToldOf() async throws {
        try await Rig.run(nodes: 2) { rig in
            let alice = try await rig.user()
            try await alice.perform("POST /alerts kept")
            for node in rig.nodes { try await node.stop() }
            let emptied = rig.nodes[1]
            try emptied.wipe()
            // With nothing to join, it would otherwise be a cluster of its own at once.
            emptied.arguments = ["--new-cluster", "never"]
            try await emptied.start()
            try await alice.on(emptied).expectRefusal(503, "POST /alerts early", "GET /readyz")

            try await rig.nodes[0].start()
            try await emptied.waitUntilReady()
            #expect(try await alice.on(emptied).bodies() == ["kept"])
        }
    }

    @Test func aChangedByteIsNamedAndTheRestIsSalvaged() async throws {
        try await Rig.run { rig in
            let node = rig.nodes[0]
            let backup = rig.newPath()
            let alice = try await rig.user()
            try await alice.perform("POST /alerts kept")
            let doomed = try await alice.publish("DOOMED")
            try #require(try await rig.tocsin("backup", backup).exit == .code(0))
            try await node.stop()
            let damaged = try rig.file(
                holding: Array(Data(contentsOf: URL(filePath: backup))).replacing("DOOMED".utf8, with: "DOOMEX".utf8))

            let refusal = try await rig.tocsin("restore", damaged, "--data", node.dataFolder)
            #expect(refusal.exit == .code(1) && refusal.output.contains(doomed.id), "\(refusal.output)")
            let salvage = try await rig.tocsin("restore", damaged, "--data", node.dataFolder, "--salvage")
            #expect(salvage.exit == .code(0) && salvage.output.contains(doomed.id), "\(salvage.output)")
            #expect(salvage.output.contains("Rows lost: 1 (messages: 1,"), "\(salvage.output)")
            try await rig.cluster.start()
            #expect(try await alice.bodies() == ["kept"])
        }
    }

    /// The cursor as release 1.0 would have made it. What follows its parts takes 13 bytes, and 22 with an alias.
    private func withoutHistory(_ cursor: String, at node: NodeProcess, byteCount: Int = 13) throws -> String {
        let database = try Database(path: node.dataFolder + "/tocsin.db", mode: .readOnly)
        let key = try database.first("SELECT value FROM records WHERE kind = 19") { $0.blob(0) }
        let signed = Array(try #require(Base64.decodeURL(cursor)).dropLast(12 + byteCount))
        return Base64.encodeURL(signed + HMAC.sha256(signed, key: try #require(key)).prefix(12))
    }
}
