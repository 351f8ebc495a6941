import Testing
import TocsinEventLoop
import TocsinHTTP
import TocsinHarness
import TocsinModel

@CoreActor
struct DrainTests {
    @Test func aRollingRestartBehindTheShippedBalancerFailsNoRequestAndAKillLosesNoMessage() async throws {
        try await Rig.run(nodes: 3, arguments: ["--drain", "2s", "--rate-limit", "0"]) { rig in
            let port = try PortLease()
            var environment = ["LISTEN": "\(port.address)"]
            for node in rig.nodes { environment[node.name.uppercased()] = "\(node.address)" }
            let balancer = try ChildProcess(
                "haproxy", ["-db", "-n", "200", "-f", Rig.path("cluster/compose/haproxy.cfg")],
                environment: environment,
                logFile: rig.newPath())
            defer { withExtendedLifetime(port) { balancer.send(.kill) } }
            let alice = APIClient(url: "http://\(port.address)", token: try await rig.user().token)
            try await Wait.until("the balancer serves; it said: \(balancer.output)") {
                try await alice.createTopic("alerts").name == "alerts"
            }
            let stream = try await EventStream(alice)
            try await stream.waitForMessage(alice.publish("through the balancer").id)

            let publishers = (0..<4).map { _ in SteadyPublisher(alice, topic: "alerts") }
            for node in rig.nodes {
                #expect(try await node.stop() == .code(0))
                try await rig.cluster.start()
                try await publishers[0].waitForMore(5)
            }
            #expect(publishers.flatMap(\.failures) == [])
            try await rig.nodes[0].kill()
            for publisher in publishers { try await publisher.waitForMore(20) }
            for publisher in publishers { await publisher.stop() }
            let accepted = Set(publishers.flatMap(\.accepted).map(\.id))
            try await Wait.until("every accepted message is listed") {
                accepted.isSubset(of: try await alice.messages(in: "alerts").map(\.id))
            }
        }
    }

    @Test func aDrainingNodeFailsItsReadinessAndStillServes() async throws {
        try await Rig.run(arguments: ["--drain", "1m"]) { rig in
            let (alice, node) = (try await rig.user(), rig.nodes[0])
            #expect(try await rig.admin.cluster().nodes.map(\.version) == [Release.version])
            #expect(try await Shell(rig, user: nil).run("tocsin --version") == "tocsin \(Release.version)\n")
            let first = Task { try await node.stop() }
            try await Wait.until("/readyz fails") { try await alice.send("GET /readyz").problem?.code == "stopping" }
            #expect(try await alice.send("POST /alerts still served").copies == 1)
            #expect(try await node.stop() == .code(1))
            _ = try await first.value
        }
    }

    @Test func withoutABalancerARequestIsAnsweredOrItsConnectionRefused() async throws {
        try await Rig.run(nodes: 2, arguments: ["--rate-limit", "0"]) { rig in
            let alice = try await rig.user()
            try await alice.createTopic("alerts")
            var answeredCount = 0
            let senders = (0..<16).map { _ in
                Task {
                    do {
                        while true {
                            try await alice.publish("x")
                            answeredCount += 1
                        }
                    } catch {
                        #expect((error as? HTTPClientError)?.isConnectionRefused == true, "\(error)")
                    }
                }
            }
            try await Wait.until("the senders are under way") { answeredCount > 100 }
            try await rig.nodes[0].stop()
            for sender in senders { await sender.value }
            #expect(try await alice.on(rig.nodes[1]).bodies().count == answeredCount)
        }
    }
}
