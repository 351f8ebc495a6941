import Foundation
import Testing
import TocsinEventLoop
import TocsinHTTP
import TocsinHarness
import TocsinModel
import TocsinSQLite

@CoreActor
struct DamageTests {
    enum Damage: CaseIterable {
        /// Found when the file is opened.
        case header
        /// Found only when a running node reads the index.
        case index
    }

    @Test(arguments: Damage.allCases) func aCorruptDatabaseIsSetAsideAndRefilled(_ damage: Damage) async throws {
        try await Rig.run(nodes: 3) { rig in
            let (alice, node) = (try await rig.user(), rig.nodes[0])
            try await alice.perform("POST /alerts kept")
            #expect(try await alice.bodies() == ["kept"])
            try await node.stop()
            try corrupt(node, damage)
            // With nothing to join, it must remember its peers by itself.
            node.arguments = []
            try await node.start()

            try await Wait.until("the node has been refilled") {
                try await alice.bodies() == ["kept"] && node.log.contains("was set aside")
            }
            try await rig.cluster.waitUntilSettled()
            #expect(try await rig.admin.completeStatus().nodes.map(\.messages) == [1, 1, 1])
            #expect(
                try FileManager.default.contentsOfDirectory(atPath: node.dataFolder).contains {
                    $0.contains(".corrupt-")
                })
        }
    }

    @Test func aLoneNodeLeavesItsCorruptDatabaseAloneAndSaysWhatToDo() async throws {
        try await Rig.run { rig in
            let node = rig.nodes[0]
            let file = URL(filePath: node.dataFolder + "/tocsin.db")
            try await rig.user().perform("POST /alerts DOOMED")
            try await node.stop()
            let whole = Array(try Data(contentsOf: file))
            func zeroing(_ range: Range<Int>) -> [UInt8] {
                whole.indices.map { range.contains($0) ? 0 : whole[$0] }
            }
            let changed = whole.replacing("DOOMED".utf8, with: [UInt8](repeating: 0, count: 6))
            for bytes in [zeroing(0..<4096), zeroing(whole.count / 2..<whole.count), changed, []] {
                try Data(bytes).write(to: file)
                #expect(try await node.launch().waitForExit() == .code(1))
                #expect(try Data(contentsOf: file) == Data(bytes))
            }
            #expect(node.log.contains("is damaged") && node.log.contains("restore a backup"))
            try FileManager.default.removeItem(at: file)
            #expect(try await node.launch().waitForExit() == .code(1))
            #expect(node.log.contains("is missing"))
        }
    }

    @Test func theAuditRepairsRowsThatWereAlteredOrLost() async throws {
        try await Rig.run(nodes: 2) { rig in
            let (alice, node) = (try await rig.user(), rig.nodes[0])
            try await alice.createTopic("alerts")
            let sent = [
                try await alice.publish("altered"), try await alice.publish("lost"), try await alice.publish("kept"),
            ]
            #expect(try await alice.messages(in: "alerts") == sent)
            try await node.stop()
            try Database(path: node.dataFolder + "/tocsin.db", mode: .readWriteCreate).execute(
                """
                UPDATE records SET value = CAST(replace(CAST(value AS TEXT), 'a', 'b') AS BLOB) WHERE name = '\(sent[0].id)';
                DELETE FROM records WHERE name = '\(sent[1].id)';
                """)
            try await rig.cluster.start()

            try await Wait.until("the replica is whole again") { try await alice.messages(in: "alerts") == sent }
            #expect(node.log.contains("Repaired a replica"))
        }
    }

    @Test func expiryGivesDiskSpaceBack() async throws {
        try await Rig.run { rig in
            let alice = try await rig.user()
            try await alice.createTopic("alerts")
            try await alice.createTopic("brief")
            let database = try Database(path: rig.nodes[0].dataFolder + "/tocsin.db", mode: .readOnly)
            let byteCount = { try database.first("PRAGMA page_count") { $0.integer(0) * 4096 } ?? 0 }
            var peak: Int64 = 0
            // On a slow machine the first messages expire before the last are in, and they must be kept for longer.
            for seconds in [3, 10, 30] where peak <= 6 << 20 {
                try await alice.perform(#"PATCH /api/v1/topics/brief {"retentionSeconds": \#(seconds)}"#)
                for _ in 0..<28 { try await alice.publish(String(repeating: "x", count: 250_000), to: "brief") }
                peak = try byteCount()
            }
            try #require(peak > 6 << 20)
            try await Wait.until("the database has shrunk from \(peak) bytes") { try byteCount() < 5 << 20 }
        }
    }

    private func corrupt(_ node: NodeProcess, _ damage: Damage) throws {
        let path = node.dataFolder + "/tocsin.db"
        let indexPage = try Database(path: path, mode: .readWriteCreate)
            .first("SELECT rootpage FROM sqlite_master WHERE name = 'by_scope'") { $0.integer(0) }
        let file = try FileHandle(forUpdating: URL(filePath: path))
        try file.seek(toOffset: damage == .header ? 0 : UInt64(try #require(indexPage) - 1) * 4096)
        try file.write(contentsOf: Data(repeating: 0xA5, count: 4096))
        try file.close()
    }
}
