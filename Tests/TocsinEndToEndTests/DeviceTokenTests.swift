import Testing
import TocsinEventLoop
import TocsinHTTP
import TocsinHarness
import TocsinModel

/// Whatever came before, registering must end with one enabled device that has the latest token.
@CoreActor
struct DeviceTokenTests {
    private func register(_ name: String, id: String? = nil, by client: APIClient, in rig: Rig) async throws -> String {
        let body = ["platform": "webhook", "token": rig.webhooks.url(of: name), "id": id]
        return try await client.send("POST", "/api/v1/devices", json: body).decoded(as: Device.self).id
    }

    /// Expects the user to have exactly this device on every node, and a message to reach it at the given token.
    private func expectOnly(_ id: String, at name: String, of client: APIClient, in rig: Rig) async throws {
        for node in rig.nodes { #expect(try await client.on(node).devices().filter(\.enabled).map(\.id) == [id]) }
        let reply: PlainReply = try await client.send("POST /alerts x").decoded()
        #expect(reply.devices == 1)
        try await rig.webhooks.waitForDelivery(of: [reply.id], to: name)
    }

    @Test func everyCornerOfRegisteringEndsWithOneDeviceWhicheverNodeTakesIt() async throws {
        try await Rig.run(nodes: 3) { rig in
            let alice = try await rig.user()
            let nodes = rig.nodes.map(alice.on)
            let id = try await register("t1", by: nodes[0], in: rig)
            #expect(try await register("t1", id: id, by: nodes[1], in: rig) == id)
            // Rotation; then an app that has lost its id; then one that keeps sending its first token.
            #expect(try await register("t2", id: id, by: nodes[2], in: rig) == id)
            #expect(try await register("t2", by: nodes[0], in: rig) == id)
            try await expectOnly(id, at: "t2", of: alice, in: rig)
            #expect(try await register("t1", by: nodes[1], in: rig) == id)
            try await expectOnly(id, at: "t1", of: alice, in: rig)

            // The new token is another device's: the two become one.
            let twin = try await register("t3", by: nodes[2], in: rig)
            #expect(try await register("t3", id: id, by: nodes[0], in: rig) == id && twin != id)
            try await expectOnly(id, at: "t3", of: alice, in: rig)

            // The saved id was deleted.
            for node in nodes { try await node.perform("DELETE /api/v1/devices/\(id)") }
            try await expectOnly(try await register("t4", id: id, by: nodes[1], in: rig), at: "t4", of: alice, in: rig)
        }
    }

    @Test func aTokenMovesToTheLaterUserThoughTheEarlierOneSignsOutLast() async throws {
        try await Rig.run(nodes: 3, links: .proxied) { rig in
            let (alice, bob) = (try await rig.user(), try await rig.user("bob"))
            try await alice.createTopic("alerts")
            rig.cluster.isolate(rig.nodes[0])
            try await rig.waitUntil(rig.nodes[0], misses: rig.nodes[1])
            try await rig.waitUntil(rig.nodes[1], misses: rig.nodes[0])
            let former = try await register("shared", by: alice, in: rig)
            let id = try await register("shared", by: bob.on(rig.nodes[1]), in: rig)
            try await alice.perform("DELETE /api/v1/devices/\(former)")
            rig.cluster.healAll()
            try await rig.cluster.waitUntilSettled()

            #expect(try await alice.send("POST /alerts private").decoded(as: PlainReply.self).devices == 0)
            try await expectOnly(id, at: "shared", of: bob, in: rig)
            #expect(rig.webhooks.bodies(at: "shared") == ["x"])
        }
    }

    @Test func twoSidesOfAPartitionThatRegisterOneTokenEndWithOneDevice() async throws {
        try await Rig.run(nodes: 2, links: .proxied) { rig in
            let alice = try await rig.user()
            let id = try await register("t1", by: alice, in: rig)
            rig.cluster.isolate(rig.nodes[0])
            _ = try await register("t2", by: alice.on(rig.nodes[1]), in: rig)
            _ = try await register("t2", id: id, by: alice, in: rig)
            rig.cluster.healAll()
            try await rig.cluster.waitUntilSettled()
            try await expectOnly(id, at: "t2", of: alice, in: rig)
        }
    }

    @Test func aRejectionThatRacesANewRegistrationDisablesNothing() async throws {
        try await Rig.run(nodes: 2) { rig in
            let alice = try await rig.user()
            try await alice.createTopic("alerts")
            let device = try await alice.registerWebhook(rig.webhooks.url(of: "phone"))
            rig.webhooks.script("phone", [.status(410)])
            let message = try await rig.webhooks.withAnswersHeld(at: "phone") {
                let message = try await alice.publish("racing")
                try await Wait.until("the push is in flight") { !rig.webhooks.pushes(to: "phone").isEmpty }
                _ = try await register("phone", by: alice.on(rig.nodes[1]), in: rig)
                return message
            }
            try await alice.waitForTrail(of: message, to: device, status: .failed)
            try await expectOnly(device.id, at: "phone", of: alice, in: rig)
        }
    }
}
