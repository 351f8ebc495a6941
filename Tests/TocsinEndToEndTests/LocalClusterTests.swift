import Testing
import TocsinEventLoop
import TocsinHTTP
import TocsinHarness
import TocsinModel

@CoreActor
struct LocalClusterTests {
    @Test func leasesNeverShareAPort() throws {
        let leases = try (0..<400).map { _ in try PortLease() }
        #expect(Set(leases.map(\.address)).count == leases.count)
    }

    @Test func aChildInheritsNoVariablesAndReportsHowItEnded() async throws {
        try await Rig.run(nodes: 0) { rig in
            let result = try await rig.execute("sh", ["-c", "echo $HOME$GIVEN; exit 3"], environment: ["GIVEN": "yes"])
            #expect(result.exit == .code(3) && result.output == "yes\n")
            #expect(try await rig.execute("sh", ["-c", "kill -9 $$"]).exit == .signal(9))
        }
    }

    @Test func aProxyRefusesConnectionsWhileItsNodeIsDead() async throws {
        try await Rig.run(nodes: 2, links: .proxied) { rig in
            let address = rig.nodes[1].advertisedAddress
            try await rig.nodes[1].kill()
            let error = await #expect(throws: SocketError.self) { try await RawExchange.reply(to: [0], from: address) }
            #expect(error?.isConnectionRefused == true)
            try await rig.cluster.start()
        }
    }

    @Test func aOneWayCutStopsOnlyItsOwnDirection() async throws {
        try await Rig.run(nodes: 2, links: .proxied) { rig in
            let alice = try await rig.user()
            try await alice.createTopic("alerts")
            let stream = try await EventStream(alice)
            rig.cluster.cut(from: rig.nodes[1], to: rig.nodes[0])
            #expect(try await alice.send("POST /alerts heard").copies == 1)
            let unheard = try await alice.on(rig.nodes[1]).publish("unheard")
            try await Wait.until("the second node has both") {
                try await alice.on(rig.nodes[1]).bodies() == ["heard", "unheard"]
            }
            #expect(try await alice.bodies() == ["heard"])

            rig.cluster.healAll()
            try await stream.waitForMessage(unheard.id)
        }
    }
}
