import Foundation
import Testing
import TocsinEventLoop
import TocsinHTTP
import TocsinHarness
import TocsinModel

@CoreActor
struct SelfWatchTests {
    private let flags = ["--operator-topic", "alice/alerts", "--min-free-mb", "1"]

    /// Waits until the titles that have `words` in them are just these.
    private func expectTitles(about words: String, _ titles: [String], as alice: APIClient) async throws {
        var all: [String] = []
        try await Wait.until("the operators are told \(titles), among \(all)") {
            all = try await alice.messages(in: "alerts").map(\.title)
            return all.filter { $0.contains(words) } == titles
        }
    }

    @Test func theDeathAndReturnOfTheWatcherItselfAreToldOnce() async throws {
        try await Rig.run(nodes: 2, arguments: flags) { rig in
            var alice = try await rig.user()
            let owner = try await rig.dispatchOwner(ofTopic: try await alice.createTopic("alerts").id)
            alice = alice.on(try #require(rig.nodes.first { $0 !== owner }))
            try await owner.kill()
            try await expectTitles(about: "\(owner.name) is", ["\(owner.name) is down"], as: alice)
            try await alice.publish("on one disk")
            let shortage = "Writes are short of copies"
            try await expectTitles(about: "copies", [shortage], as: alice)
            try await owner.start()
            try await expectTitles(about: "copies", [shortage, "Resolved: \(shortage)"], as: alice)
            try await expectTitles(
                about: "\(owner.name) is", ["down", "back"].map { "\(owner.name) is \($0)" }, as: alice)
        }
    }

    @Test func aWrongClockAndAFullDiskAreToldWhicheverNodeHasThem() async throws {
        try await Rig.run(nodes: 3, arguments: flags) { rig in
            let (alice, node) = (try await rig.user(), rig.nodes[2])
            let (offset, arguments) = (try rig.file(holding: "60000".utf8), node.arguments)
            try await node.stop()
            node.arguments = arguments.map { $0 == "1" ? "1000000000" : $0 } + ["--clock-offset-file", offset]
            try await node.start()
            let (clock, disk) = ("The clock of node3 is off", "The disk of node3 is nearly full")
            try await expectTitles(about: "clock", [clock], as: alice)
            try await expectTitles(about: "disk", [disk], as: alice)
            #expect(try await alice.on(node).send("POST /write m v=1").status == 503)
            try await alice.on(node).publish("alerts still get in")
            try Data("0".utf8).write(to: URL(filePath: offset), options: .atomic)
            try await expectTitles(about: "clock", [clock, "Resolved: \(clock)"], as: alice)
            try await expectTitles(about: "disk", [disk], as: alice)
        }
    }

    @Test func refusedCredentialsAreTold() async throws {
        let changes = { @CoreActor (apple: StandIn) -> [String: String?] in
            ["--apns-key-file": apple["otherKeyFile"], "--operator-topic": "alice/alerts"]
        }
        try await APNsRig.run(changes: changes) { apns in
            try await apns.register(1)
            try await apns.alice.publish("disk full")
            try await expectTitles(
                about: "provider", ["The apns provider refuses Tocsin's credentials"], as: apns.alice)
        }
    }

    @Test func aNodePingsAnOutsideMonitorAndKeepsTheURLOutOfItsLog() async throws {
        try await Rig.run { monitor in
            let alice = try await monitor.user()
            try await alice.createTopic("alerts")
            let check = try await alice.saveCheck()
            try await monitor.nodes[0].stop()
            let node = try NodeProcess(name: "watched", binary: Rig.binary, in: monitor.cluster.folder)
            node.environment["TOCSIN_HEARTBEAT_URL"] = check.pingUrl
            let process = try node.launch()
            defer { process.send(.kill) }
            try await Wait.until("the failure is logged") { node.log.contains("heartbeat failed") }
            try await monitor.cluster.start()
            try await Wait.until("the monitor is pinged") { try await alice.check().status == .up }
            #expect(!node.log.contains(check.pingPath))
        }
    }
}
