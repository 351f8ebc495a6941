import Testing
import TocsinEventLoop
import TocsinHTTP
import TocsinHarness
import TocsinModel

@CoreActor
struct IsolationTests {
    @Test func noRouteLetsOneUserTouchAnothersThings() async throws {
        try await Rig.run { rig in
            let (alice, bob) = (try await rig.user(), try await rig.user("bob"))
            let topic = try await alice.createTopic("alerts")
            let message = try await alice.publish("secret")
            let device = try await alice.registerWebhook(rig.webhooks.url(of: "phone"))
            let token = try await alice.createToken(scope: .read)
            try await bob.createTopic("own")
            let before = try await alice.sync().changes

            for name in [topic.id, "alerts"] {
                try await bob.expectRefusal(404, requests(touching: name, message: message.id))
            }
            try await bob.expectRefusal(
                404, "DELETE /api/v1/devices/\(device.id)", "POST /api/v1/devices/\(device.id)/receipts {}",
                "POST /api/v1/devices/\(device.id)/test", "PUT /api/v1/topics/\(topic.id)/read {}",
                "DELETE /api/v1/topics/\(topic.id)/delayed/k", "DELETE /api/v1/tokens/\(token.id)",
                "PUT /api/v1/topics/own/messages/\(message.id)/read",
                "PUT /api/v1/topics/own/messages/\(message.id)/ack",
                #"POST /api/v1/tokens {"label": "x", "scope": "read", "topics": ["\#(topic.id)"]}"#)
            // These may succeed, on things of Bob's own.
            for line in [
                "POST /\(topic.id) x", "POST /hooks/alertmanager/\(topic.id) \(alertmanagerPayload)",
                #"POST /tcm/deregister-device-token {"token": "\#(rig.webhooks.url(of: "phone"))"}"#,
                #"POST /api/v1/devices {"platform": "fcm", "token": "bobs", "id": "\#(device.id)"}"#,
            ] {
                #expect(try await bob.send(line).status < 500)
            }

            #expect(try await alice.sync().changes == before)
            #expect(try await alice.with(token: token.token).topics() == [topic])
            try await rig.webhooks.waitForDelivery(of: [alice.publish("still mine").id], to: "phone")
            #expect(try await alice.devices().map(\.id) == [device.id])
        }
    }

    @Test func twoUsersTopicsOfOneNameShareNothing() async throws {
        try await Rig.run { rig in
            let names = ["alice", "bob"]
            var users: [(client: APIClient, topic: Topic, stream: EventStream)] = []
            for name in names {
                let client = try await rig.user(name)
                try await client.registerWebhook(rig.webhooks.url(of: name))
                users.append((client, try await client.createTopic("alerts"), try await EventStream(client)))
            }
            #expect(users[0].topic.id != users[1].topic.id)
            var messages: [[Message]] = [[], []]
            for turn in 0..<4 {
                let draft = MessageDraft(body: "round \(turn / 2)")
                messages[turn % 2].append(
                    try await users[turn % 2].client.publish(draft, to: "alerts", idempotencyKey: "k"))
            }

            for (index, (client, topic, stream)) in users.enumerated() {
                let own = messages[index]
                try await stream.waitForMessage(own[1].id)
                try await rig.webhooks.waitForDelivery(of: own.map(\.id), to: names[index])
                #expect(stream.changes.messages == own)
                #expect(rig.webhooks.pushes(to: names[index]).map(\.topicID) == [topic.id, topic.id])
                #expect(try await client.topics() == [topic])
                #expect(try await client.messages(in: "alerts", filter: ["q": "round", "order": "asc"]) == own)
                #expect(try await client.sync().changes.map(\.id).sorted() == (own.map(\.id) + [topic.id]).sorted())
                #expect(try await client.devices().count == 1)
                #expect(try await client.send("GET /api/v1/tokens").decoded(as: Page<Token>.self).items.count == 1)
            }
        }
    }
}
