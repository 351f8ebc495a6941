import Foundation
import Testing
import TocsinEventLoop
import TocsinHTTP
import TocsinHarness
import TocsinModel
import TocsinProcessSupport

@testable import TocsinDrill

@CoreActor
struct DrillCommandTests {
    @Test(arguments: ["kill-owner", "rolling-restart", "two-hung", "grow-shrink"])
    func aScenarioKeepsEveryPromiseAndLeavesNothing(name: String) async throws {
        try await DrillRun.run([name]) { run in
            let result = try await run.result()
            #expect(result.kept && result.accepted > 0 && result.neverPushed == 0)
            if name == "rolling-restart" { #expect(result.pushedTwice == 0) }
            #expect(try run.leftovers == [])
        }
    }

    @Test func aRealLossFailsTheDrillAndKeepsTheLogs() async throws {
        // A node alone is the only copy, so going back to a backup does lose what came after it.
        let steps = "backup node1\nawait-pushes\nwait 2s\nkill node1\nrestore node1\nstart node1\n"
        try await DrillRun.run(scenario: "nodes 1\n" + steps) { run in
            let result = try await run.result(status: 1)
            #expect(result.broken.contains { $0.hasPrefix("Accepted messages lost") })
            let logs = try FileManager.default.contentsOfDirectory(atPath: try #require(result.logs))
            #expect(logs.sorted() == ["history.json", "node1.log"])
            #expect(try run.leftovers.count == 1)
        }
    }

    @Test func anInterruptedDrillLeavesNothing() async throws {
        try await DrillRun.run(scenario: "freeze node1\nwait 10m\n") { run in
            try await run.waitForLine("Freeze node1")
            kill(run.process.id, SIGINT)
            #expect(try await run.process.waitForExit() == .code(128 + SIGINT))
            #expect(try run.leftovers == [])
        }
    }

    @Test func observingChecksAClusterThroughAFaultAndDeletesItsUsers() async throws {
        try await observe(size: 3, nodeArguments: ["--push-allow", "127.0.0.1"]) { run, cluster in
            try await run.waitForLine("Cause the faults now")
            try await cluster.nodes[0].kill()
            try await run.waitForLine("is unavailable")
            try await cluster.start()
            try await run.waitForLine("The cluster has settled")
            kill(run.process.id, SIGINT)
            let result = try await run.result()
            #expect(result.kept && result.neverPushed == 0 && result.notes == [])
        }
    }

    @Test func observingGoesOnWithoutPushesThatAreNotAllowed() async throws {
        try await observe(size: 1, drillArguments: ["--seconds", "1"]) { run, _ in
            let result = try await run.result()
            #expect(result.kept && result.neverPushed == nil)
            #expect(result.notes.first?.contains("add 127.0.0.1 to every node's --push-allow") == true)
        }
    }

    private func observe(
        size: Int, nodeArguments: [String] = [], drillArguments: [String] = [],
        _ body: @CoreActor (DrillRun, LocalCluster) async throws -> Void
    ) async throws {
        try await ProcessTests.withSlot {
            let cluster = try LocalCluster(binary: ProcessTests.binary, size: size, arguments: nodeArguments)
            do {
                try await cluster.start()
                let urls = cluster.nodes.map { $0.client().url }.joined(separator: ",")
                let environment = ["TOCSIN_ADMIN_TOKEN": cluster.adminToken]
                try await DrillRun.run(["--observe", urls] + drillArguments, environment: environment) { run in
                    try await body(run, cluster)
                }
                let users: Page<User> = try await cluster.nodes[0].client(token: cluster.adminToken)
                    .send("GET", "/api/v1/users").decoded()
                #expect(users.items == [])
            } catch {
                Issue.record(error)
            }
            await cluster.destroy()
        }
    }
}
