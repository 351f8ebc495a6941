import Foundation
import Testing
import TocsinEventLoop
import TocsinHarness
import TocsinKit
import TocsinSQLite

/// A client in a process of its own.
@CoreActor
private final class Phone {
    let folder: String
    private let rig: Rig
    private let environment: [String: String]
    private var process: ChildProcess?

    init(_ rig: Rig, user: APIClient, nodes: [URL]) {
        (self.rig, folder) = (rig, rig.newPath())
        environment = [
            "TOCSIN_TOKEN": user.token ?? "", "TOCSIN_URL": nodes.map(\.absoluteString).joined(separator: ","),
        ]
    }

    var store: URL { URL(filePath: folder + "/client.db") }

    @discardableResult
    func start(_ mode: String = "run", _ fuses: [String: String] = [:]) throws -> ChildProcess {
        let child = try ChildProcess(
            Rig.binary + "-test-phone", [mode, folder], environment: environment.merging(fuses) { $1 },
            logFile: rig.newPath())
        process = child
        return child
    }

    func kill() async throws {
        process?.send(.kill)
        try await process?.waitForExit()
    }

    /// The second word of each line that begins with `event`.
    func logged(_ event: String) -> [String] {
        let text = (try? String(contentsOfFile: folder + "/notifications", encoding: .utf8)) ?? ""
        return text.split(separator: "\n").map { $0.split(separator: " ") }.filter { $0.first == event[...] }.map {
            String($0[1])
        }
    }

    /// Straight from the file, so that no query could hide a second row.
    func storedIDs() throws -> [String] {
        try Database(path: store.path, mode: .readOnly).query("SELECT id FROM messages ORDER BY id") { $0.text(0) }
    }
}

@CoreActor
struct ClientConvergenceTests {
    @Test func twoClientsConvergeWhileTheyAndTheNodesAreKilled() async throws {
        try await Rig.run(nodes: 3, arguments: ["--rate-limit", "0"]) { rig in
            let alice = try await rig.user()
            let topic = try await alice.createTopic("alerts")
            try await rig.cluster.waitUntilSettled()
            let phones = [rig.urls, rig.urls.reversed()].map { Phone(rig, user: alice, nodes: $0) }
            for phone in phones { #expect(try await phone.start("sync").waitForExit() == .code(0)) }

            var ids: [String] = []
            @CoreActor func publish(_ count: Int, at node: NodeProcess) async throws {
                let tasks = (0..<count).map { _ in
                    Task {
                        let (key, client) = (UUID().uuidString, alice.on(node))
                        try await Wait.until("a publish is accepted") {
                            ids.append(try await client.publish(.init(body: "x"), to: "alerts", idempotencyKey: key).id)
                            return true
                        }
                    }
                }
                for task in tasks { try await task.value }
            }

            // Each dies between the two pages of a backlog, and then between showing and recording a notification.
            for _ in 0..<22 { try await publish(50, at: rig.nodes[0]) }
            try await rig.cluster.waitUntilSettled()
            for phone in phones {
                #expect(try await phone.start("run", ["DIE_AT_REQUEST": "2"]).waitForExit() == .signal(9))
                #expect((1..<1100).contains(try phone.storedIDs().count))
                #expect(try await phone.start("run", ["DIE_AFTER_SHOWING": "7"]).waitForExit() == .signal(9))
                try phone.start()
            }

            for round in 0..<3 {
                let (phone, node) = (phones[round % 2], rig.nodes[round])
                let before = try phone.storedIDs().count
                let publishing = Task { for _ in 0..<10 { try await publish(10, at: rig.nodes[(round + 1) % 3]) } }
                try await Wait.until("the phone is taking messages in") { try phone.storedIDs().count > before }
                try await phone.kill()
                try await node.kill()
                try phone.start()
                try await publishing.value
                try await node.start()
                try await rig.cluster.waitUntilSettled()
            }

            ids.sort()
            #expect(Set(ids).count == 1400)
            for phone in phones {
                try await Wait.until("all are presented, and not \(phone.logged("present").count)") {
                    phone.logged("present").count >= ids.count && phone.logged("badge").last == "1400"
                }
                #expect(try phone.storedIDs() == ids && phone.logged("withdraw").isEmpty)
            }

            try await TocsinClient(storeAt: phones[0].store).markRead(ids[5], in: topic.id)
            for phone in phones {
                try await Wait.until("one is withdrawn") { phone.logged("badge").last == "1399" }
            }
            for phone in phones {
                try await phone.kill()
                #expect(phone.logged("withdraw") == [ids[5]] && phone.logged("present").sorted() == ids)
            }
        }
    }
}
