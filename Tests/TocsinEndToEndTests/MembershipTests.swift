import Foundation
import Testing
import TocsinEventLoop
import TocsinHTTP
import TocsinHarness
import TocsinModel

@CoreActor
struct MembershipTests {
    @Test func aLoneNodeWithDataGrowsIntoACluster() async throws {
        try await Rig.run { rig in
            let (first, environment) = (rig.nodes[0], rig.nodes[0].environment)
            try await first.stop()
            try first.wipe()
            first.environment["TOCSIN_CLUSTER_SECRET"] = nil
            try await first.start()
            let users = try await rig.users(12)
            try await first.stop()

            first.environment = environment
            for _ in 0..<3 { _ = try rig.cluster.addNode() }
            try await rig.cluster.start()
            #expect(try await rig.admin.completeStatus().nodes.map(\.messages).reduce(0, +) == 3 * users.count)
            try await first.kill()
            for (name, client) in users { #expect(try await client.on(rig.nodes[3]).bodies() == [name]) }
        }
    }

    @Test func removingALiveNodeDrainsItAndItStops() async throws {
        try await Rig.run(nodes: 4) { rig in
            let users = try await rig.users(12)
            let (exit, output) = try await rig.tocsin("cluster", "remove", "node1")
            #expect(exit == .code(0) && output.contains("whole on the 3 remaining nodes"), "\(output)")
            try await Wait.until("the removed node stops") { !rig.nodes[0].isRunning }
            #expect(try await rig.nodes[0].stop() == .code(0))
            #expect(rig.nodes[0].log.contains("was removed from the cluster"))
            let status = try await rig.admin.on(rig.nodes[1]).completeStatus()
            #expect(status.nodes.map(\.name) == ["node2", "node3", "node4"])
            #expect(status.nodes.allSatisfy { $0.messages == users.count && $0.partitions == 256 })

            try rig.nodes[0].wipe()
            try await rig.cluster.start()
            for (name, client) in users { #expect(try await client.bodies() == [name]) }
        }
    }

    @Test func aRemovedNodeThatComesBackFirstHandsOverWhatOnlyItHas() async throws {
        try await Rig.run(nodes: 3) { rig in
            let alice = try await rig.user()
            try await alice.createTopic("alerts")
            let (leaver, others) = (rig.nodes[0], Array(rig.nodes[1...]))
            for node in others { try await node.kill() }
            #expect(try await alice.send("POST /alerts only here").copies == 1)
            try await leaver.kill()
            for node in others { try await node.start() }
            let (exit, output) = try await rig.tocsin("cluster", "remove", leaver.name)
            #expect(exit == .code(0), "\(output)")
            #expect(try await alice.on(others[0]).bodies() == [])

            #expect(try await leaver.launch().waitForExit() == .code(0))
            #expect(leaver.log.contains("was removed from the cluster"))
            for node in others { #expect(try await alice.on(node).bodies() == ["only here"]) }
            try await rig.waitUntilSettled(on: others)
        }
    }

    @Test(arguments: [true, false]) func aSecondNodeUnderANameInUseIsToldSoAndHarmsNothing(meetsNamesake: Bool)
        async throws
    {
        try await Rig.run(nodes: 2) { rig in
            let alice = try await rig.user()
            try await alice.perform("POST /alerts before")
            let before = try await rig.admin.send("GET /api/v1/cluster").decoded(as: TocsinModel.ClusterStatus.self)
            let impostor = try NodeProcess(name: "node2", binary: Rig.binary, in: rig.cluster.folder + "/other")
            try FileManager.default.createDirectory(
                atPath: rig.cluster.folder + "/other", withIntermediateDirectories: true)
            impostor.environment = rig.nodes[0].environment
            impostor.arguments = ["--join", "\(rig.nodes[meetsNamesake ? 1 : 0].peerAddress)"]

            #expect(try await impostor.launch().waitForExit() == .code(1))
            #expect(impostor.log.contains("name is in use"))
            let after = try await rig.admin.send("GET /api/v1/cluster").decoded(as: TocsinModel.ClusterStatus.self)
            #expect(after.nodes.map(\.address) == before.nodes.map(\.address))
            try await alice.waitForCopies(2...2, of: "POST /alerts after")
        }
    }

    @Test func theLastNodeAndAnUnknownOneCannotBeRemoved() async throws {
        try await Rig.run { rig in
            try await rig.admin.expectRefusal(409, "DELETE /api/v1/cluster/nodes/node1")
            try await rig.admin.expectRefusal(404, "DELETE /api/v1/cluster/nodes/node9")
            try await rig.user().expectRefusal(403, "DELETE /api/v1/cluster/nodes/node1")
        }
    }

    @Test func theStatusShowsANodeThatIsDownAndFails() async throws {
        try await Rig.run(nodes: 2) { rig in
            _ = try await rig.users(3)
            try await rig.nodes[0].kill()
            try await rig.waitUntil(rig.nodes[1], misses: rig.nodes[0])
            let (exit, output) = try await rig.tocsin("cluster", "status")
            let rows = output.split(separator: "\n").map { $0.split(separator: " ").map(String.init) }
            #expect(exit == .code(1))
            #expect(rows[1].prefix(5) == ["node1", "down", "-", "\(rig.nodes[0].peerAddress)", "-"])
            #expect(
                rows[2].prefix(8) == [
                    "node2", "up", "-", "\(rig.nodes[1].peerAddress)", Release.version, "256", "3", "0",
                ])
            #expect(output.contains("Not settled") && output.contains("Waiting for node1"))
        }
    }

    /// The joining node gets a hosts file of its own, in a mount namespace.
    @Test(.enabled("This machine allows no mount namespace") { try await canMount() })
    func aNodeJoinsByANameWhoseAddressesChange() async throws {
        try await Rig.run { rig in
            let hosts = try rig.file(holding: "127.0.0.8 peers.test\n".utf8)
            let wrapper = try rig.file(
                holding: """
                    #!/bin/sh
                    exec unshare -rm sh -c 'mount --bind "\(hosts)" /etc/hosts && exec "\(Rig.binary)" "$@"' sh "$@"
                    """.utf8)
            try FileManager.default.setAttributes([.posixPermissions: 0o700], ofItemAtPath: wrapper)
            let joiner = try NodeProcess(name: "joiner", binary: wrapper, in: rig.cluster.folder)
            joiner.environment = rig.nodes[0].environment.merging(["RESOLV_MULTI": "on"]) { $1 }
            joiner.arguments = ["--join", "peers.test:\(rig.nodes[0].peerAddress.port)"]
            try await joiner.start()
            #expect(try await joiner.client().send("GET /readyz").status == 503)

            // In place, since the mount shows this very file. The old line is never absent, so DNS is never asked.
            let file = try FileHandle(forWritingTo: URL(filePath: hosts))
            try file.write(contentsOf: Data("127.0.0.9 peers.test\n127.0.0.1 peers.test\n".utf8))
            try file.close()
            try await rig.waitUntilSettled(on: [rig.nodes[0], joiner])
            try await joiner.kill()
        }
    }

    private static func canMount() async throws -> Bool {
        let arguments = ["-rm", "mount", "--bind", "/etc/passwd", "/etc/hosts"]
        return try await ChildProcess("unshare", arguments, logFile: "/dev/null").waitForExit() == .code(0)
    }
}
