import Foundation
import Testing
import TocsinBench
import TocsinEventLoop
import TocsinHarness
import TocsinModel

@CoreActor
struct LoadTests {
    private func figures(in output: String) throws -> [Figures] {
        try output.split(separator: "\n").filter { $0.hasPrefix("{") }.map {
            try JSON.decode(Figures.self, from: Array($0.utf8))
        }
    }

    @Test(arguments: [
        ("publish --messages 300 --topics 7 --users 2", [300]),
        ("publish --messages 30 --topics 3 --rate 200", [30]),
        ("fanout --messages 40 --streams 30 --stalled 2 --one-user", [1_200]),
        ("fanout --messages 40 --streams 9 --members --api ntfy", [360]),
        ("metrics --seconds 1 --rate 3 --batch 100 --series 20", [300]),
        ("idle --streams 10 --seconds 1", [10]),
        ("catchup --messages 1,100 --topics 2", [1_100, 1_100, 12]),
    ])
    func eachTestCountsWhatItDidAndLeavesNothingBehind(command: String, counts: [Int]) async throws {
        try await Rig.run(nodes: 3) { rig in
            let urls = rig.nodes.map { "http://\($0.address)" }.joined(separator: ",")
            let ids = rig.nodes.compactMap(\.processID?.description).joined(separator: ",")
            let arguments = "bench \(command) --json --url \(urls) --pid \(ids)".components(separatedBy: " ")
            var result = (exit: ChildProcess.Exit.code(0), output: "")
            // A client that is stalled past the end of its schedule sends less, and says so.
            try await Wait.until("a run keeps to its schedule: \(result.output)") {
                result = try await rig.execute(
                    Rig.binary, arguments, environment: ["TOCSIN_ADMIN_TOKEN": rig.cluster.adminToken])
                return try figures(in: result.output).allSatisfy { $0.publishes?.unsent ?? 0 == 0 }
            }
            let phases = try figures(in: result.output)
            #expect(result.exit == .code(0) && phases.map(\.count) == counts, "\(result.output)")
            #expect(phases.allSatisfy { $0.server?.memoryBytes ?? 0 > 0 && $0.latencyMilliseconds != nil })
            #expect(try await rig.admin.send("GET /api/v1/users").decoded(as: Page<User>.self).items.isEmpty)
        }
    }

    @Test(arguments: [
        ("--json", "--html needs the name of a file"), ("/no-folder/a.html", "No such file or directory"),
    ])
    func aReportThatCannotBeWrittenIsRefusedBeforeTheRun(path: String, reason: String) async throws {
        try await Rig.run(nodes: 0) { rig in
            let (exit, output) = try await rig.execute(Rig.binary, ["bench", "fanout", "--html", path])
            #expect(exit != .code(0) && output.contains(reason) && !output.contains("Throughput"), "\(output)")
        }
    }

    @Test func itStartsAClusterOfItsOwnAndPrintsATable() async throws {
        try await Rig.run(nodes: 0) { rig in
            let (exit, output) = try await rig.execute(Rig.binary, ["bench", "push", "--devices", "20"])
            #expect(exit == .code(0) && output.contains("100 deliveries in"), "\(output)")
            #expect(output.contains("0 lost, 0 repeated") && output.contains("tocsin-core"), "\(output)")
        }
    }

    @Test func alertsFireResolveAndArePushedAndTheReportIsAPage() async throws {
        try await Rig.run(nodes: 0) { rig in
            let path = rig.cluster.folder + "/report.html"
            let command = "bench alerts --messages 21 --topics 3 --users 2 --devices 2 --connections 4 --json --html"
            let (exit, output) = try await rig.execute(Rig.binary, command.components(separatedBy: " ") + [path])
            #expect(try exit == .code(0) && figures(in: output).map(\.count) == [21], "\(output)")
            #expect(try String(contentsOfFile: path, encoding: .utf8).contains("Throughput: notices a second"))
        }
    }

    @Test(.needsNtfy) func itDrivesARealNtfy() async throws {
        try await Rig.run(nodes: 0) { rig in
            try await Ntfy.serve(in: rig) { ntfy in
                let command = "bench fanout --api ntfy --streams 5 --messages 10 --window 1 --json --url \(ntfy.url)"
                let output = try await rig.execute(Rig.binary, command.components(separatedBy: " ")).output
                #expect(try figures(in: output).map(\.count) == [50], "\(output)")
            }
        }
    }

    @Test(arguments: [
        ("", 2, "give one of these tests"), ("publish --rate 0", 2, "--rate takes a whole number"),
        ("idle --devices 3", 2, "--devices"), ("publish --url https://127.0.0.1:1", 2, "do not speak TLS"),
        ("publish --api ntfy --url 127.0.0.1:1", 1, "127.0.0.1:1"),
    ])
    func aMistakeIsNamed(command: String, status: Int32, cause: String) async throws {
        try await Rig.run(nodes: 0) { rig in
            let (exit, output) = try await rig.execute(
                Rig.binary, "bench \(command)".split(separator: " ").map(String.init))
            #expect(exit == .code(status) && output.contains(cause), "\(output)")
        }
    }

    @Test func subscribersThatStopReadingHoldUpNobodyAndMissNothing() async throws {
        try await Rig.run { rig in
            let alice = try await rig.user()
            try await alice.createTopic("alerts")
            var frozen: [NtfySubscriber] = []
            for _ in 0..<3 { frozen.append(try await NtfySubscriber(alice, "/api/v1/stream", in: rig)) }
            defer { for subscriber in frozen { subscriber.stop() } }
            for subscriber in frozen { subscriber.process.send(.freeze) }
            let live = try await EventStream(alice)
            defer { live.close() }

            // Far more than the kernel's buffers hold.
            var ids: [String] = []
            for _ in 0..<60 { ids.append(try await alice.publish(String(repeating: "x", count: 200_000)).id) }
            ids.append(try await alice.publish("the last").id)
            try await live.waitForMessage(ids[60])

            @CoreActor func events(of subscriber: NtfySubscriber, _ field: String) -> [[UInt8]] {
                Array(subscriber.process.output.utf8).split(separator: 0x0A).filter { $0.starts(with: field.utf8) }
                    .map { Array($0.dropFirst(field.utf8.count)) }
            }
            for subscriber in frozen.prefix(2) {
                subscriber.process.send(.thaw)
                try await Wait.until("it has caught up") { subscriber.process.output.suffix(999).contains("the last") }
                let changes = events(of: subscriber, "data: ").compactMap { try? JSON.decode(Change.self, from: $0) }
                #expect(changes.messages.map(\.id) == ids)
            }
            let cursor = String(decoding: try #require(events(of: frozen[2], "id: ").last), as: UTF8.self)
            #expect(try await alice.sync(cursor: cursor).changes.messages.map(\.id) == ids)
        }
    }
}
