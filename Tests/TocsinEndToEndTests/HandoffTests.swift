import Testing
import TocsinEventLoop
import TocsinHTTP
import TocsinHarness
import TocsinModel

/// What must hold when one request follows closely on another, or passes something on to another caller or node.
@CoreActor
struct HandoffTests {
    @Test func anAlertThatFiresAgainIsANewMessageAndItsRetryIsNot() async throws {
        try await Rig.run { rig in
            let alice = try await rig.user()
            let resolved = alertmanagerPayload.replacing("firing", with: "resolved")
            for payload in [
                alertmanagerPayload, alertmanagerPayload, resolved, alertmanagerPayload, alertmanagerPayload,
            ] {
                try await alice.perform("POST /hooks/alertmanager/alerts \(payload)")
            }
            #expect(try await alice.messages(in: "alerts").map(\.state) == [.firing, .resolved, .firing])
        }
    }

    @Test func aPasswordCheckedDuringItsResetDoesNotOutliveIt() async throws {
        try await Rig.run { rig in
            let anonymous = try await rig.user(password: "old password").with(token: nil)
            let signIn = #"POST /api/v1/login {"name": "alice", "password": "old password"}"#
            let reset = Task { try await rig.admin.perform(#"PATCH /api/v1/users/alice {"password": "new password"}"#) }
            let racers = (0..<8).map { _ in Task { for _ in 0..<3 { _ = try await anonymous.send(signIn) } } }
            for task in racers + [reset] { try await task.value }
            #expect(try await anonymous.send(signIn).status != 200)
        }
    }

    @Test func aCursorFromALimitedTokenResetsAWiderOne() async throws {
        try await Rig.run { rig in
            let alice = try await rig.user()
            for line in ["POST /a seen", "POST /b unseen"] { try await alice.perform(line) }
            let limited = alice.with(token: try await alice.createToken(scope: .read, topics: ["a"]).token)
            let cursor = try await limited.sync().cursor
            #expect(try await !limited.syncPage(cursor: cursor).reset)
            let page = try await alice.syncPage(cursor: cursor)
            #expect(page.reset && page.changes.messages.map(\.body) == ["seen", "unseen"])
        }
    }

    @Test func aDeviceWhoseTokenChangesKeepsItsIDAndItsPendingPush() async throws {
        try await Rig.run { rig in
            let alice = try await rig.user()
            try await alice.createTopic("alerts")
            let device = try await alice.registerWebhook(rig.webhooks.url(of: "old"))
            try await rig.webhooks.waitForDelivery(of: [try await alice.publish("delivered").id], to: "old")
            rig.webhooks.script("old", Array(repeating: .status(500), count: 100))
            let pending = try await alice.publish("pending")

            let body = ["platform": "webhook", "token": rig.webhooks.url(of: "new"), "id": device.id]
            #expect(try await alice.send("POST", "/api/v1/devices", json: body).decoded() == device)
            try await rig.webhooks.waitForDelivery(of: [pending.id], to: "new")
            #expect(rig.webhooks.bodies(at: "new") == ["pending"])
            #expect(try await alice.devices().map(\.id) == [device.id])
        }
    }

    @Test func aMessageCanBeAcknowledgedOnAnyNodeTheMomentItIsAccepted() async throws {
        try await Rig.run(nodes: 3, links: .proxied) { rig in
            let alice = try await rig.user()
            try await alice.createTopic("alerts")
            // The third node then gets messages only by way of the second, and so later than the reply.
            rig.cluster.cut(between: rig.nodes[0], and: rig.nodes[2])
            try await Wait.until("the first and third nodes have given up their link") {
                let nodes = try await rig.admin.on(rig.nodes[2]).send("GET /api/v1/cluster")
                    .decoded(as: TocsinModel.ClusterStatus.self).nodes
                return !nodes[0].answered
            }
            let message = try await alice.publish("now")
            try await alice.on(rig.nodes[2]).perform("GET /api/v1/topics/alerts/messages/\(message.id)")
        }
    }

    @Test func aNodeWhoseDiskFailsDoesNotHonourATokenThatItCouldNotSeeRevoked() async throws {
        try await Rig.run(nodes: 3) { rig in
            let alice = try await rig.user()
            try await alice.createTopic("alerts")
            let sick = rig.nodes[2]
            let processID = try #require(sick.processID)
            #expect(
                try await rig.execute("prlimit", ["--pid", "\(processID)", "--fsize=1:unlimited"]).exit == .code(0))
            try await alice.on(sick).publish("taken by the others")
            try await Wait.until("the node finds that its disk fails") {
                try await sick.client().send("GET /readyz").status != 200
            }
            try await alice.on(sick).expectRefusal(503, "GET /readyz")

            try await alice.perform("POST /api/v1/logout")
            try await Wait.until("the node refuses") { try await alice.on(sick).send("POST /alerts x").status == 503 }
            #expect(try await rig.execute("prlimit", ["--pid", "\(processID)", "--fsize=unlimited"]).exit == .code(0))
            try await Wait.until("the node recovers") { try await alice.on(sick).send("POST /alerts x").status == 401 }
        }
    }

    @Test func removalsThatCrossCannotEmptyTheCluster() async throws {
        try await Rig.run(nodes: 2, links: .proxied) { rig in
            let alice = try await rig.user()
            try await alice.perform("POST /alerts kept")
            rig.cluster.isolate(rig.nodes[0])
            try await rig.admin.perform("DELETE /api/v1/cluster/nodes/node1")
            try await rig.admin.on(rig.nodes[1]).perform("DELETE /api/v1/cluster/nodes/node2")
            rig.cluster.healAll()
            try await rig.waitUntilSettled(on: [rig.nodes[1]])
            try await rig.nodes[0].stop()
            #expect(try await alice.on(rig.nodes[1]).bodies() == ["kept"])
        }
    }
}
