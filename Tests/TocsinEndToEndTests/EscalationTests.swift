import Testing
import TocsinEventLoop
import TocsinHTTP
import TocsinHarness
import TocsinModel

@CoreActor
struct EscalationTests {
    @Test func stepsArePagedInTurnThoughTheDispatchOwnerDies() async throws {
        try await Rig.run(nodes: 3) { rig in
            let topic = try await rig.user().createTopic("alerts")
            let owner = try await rig.dispatchOwner(ofTopic: topic.id)
            let survivor = try #require(rig.nodes.first { $0 !== owner })
            let alice = survivor.client(token: try await rig.admin.createToken(for: "alice"))
            try await alice.registerWebhook(rig.webhooks.url(of: "alice"))
            var devices: [Device] = []
            for name in ["bob", "carol"] {
                let client = try await rig.user(name)
                try await alice.share(with: name)
                devices.append(try await client.registerWebhook(rig.webhooks.url(of: name)))
                if name == "carol" { try await client.perform("DELETE /api/v1/topics/\(topic.id)/subscription") }
            }
            let steps = #"[{"afterSeconds": 5, "users": ["bob"]}, {"afterSeconds": 7, "users": ["Carol"]}]"#
            try await alice.perform(#"PATCH /api/v1/topics/alerts {"escalation": {"steps": \#(steps)}}"#)

            _ = try await alice.publish(json: #"{"body": "routine"}"#)
            let acked = try await alice.publish(json: #"{"body": "acked", "priority": 4}"#)
            try await alice.perform("PUT /api/v1/topics/alerts/messages/\(acked.id)/ack")
            _ = try await alice.publish(json: #"{"body": "brief", "priority": 5, "key": "b"}"#)
            _ = try await alice.publish(json: #"{"body": "brief over", "key": "b", "state": "resolved"}"#)
            let open = try await alice.publish(json: #"{"body": "open", "priority": 5, "key": "o"}"#)
            try await alice.waitForTrail(of: acked, to: devices[0], status: .notPaged)
            try await owner.kill()

            for (device, delay) in zip(devices, [5000, 7000] as [Int64]) {
                let attempt = try await alice.waitForTrail(of: open, to: device, status: .delivered).attempts[0]
                #expect(attempt.kind == .escalation && attempt.at.milliseconds >= open.createdAt.milliseconds + delay)
            }
            let over = try await alice.publish(json: #"{"body": "over", "key": "o", "state": "resolved"}"#)
            for name in ["alice", "bob", "carol"] { try await rig.webhooks.waitForDelivery(of: [over.id], to: name) }
            // The kill may repeat a push.
            #expect(Set(rig.webhooks.bodies(at: "alice")).count == 6)
            #expect(Set(rig.webhooks.bodies(at: "bob")) == ["routine", "open", "over"])
            #expect(Set(rig.webhooks.bodies(at: "carol")) == ["open", "over"])
        }
    }

    @Test func anNtfyStreamRingsFromItsUsersStepOnAndEndsWithItsTopic() async throws {
        try await Rig.run { rig in
            let (alice, bob) = (try await rig.user(), try await rig.user("bob"))
            let topic = try await alice.createTopic("alerts")
            try await alice.share(with: "bob")
            let steps = #"[{"afterSeconds": 2, "users": ["bob"]}, {"afterSeconds": 600, "users": ["alice"]}]"#
            try await alice.perform(#"PATCH /api/v1/topics/alerts {"escalation": {"steps": \#(steps)}}"#)
            let early = try await NtfySubscriber(bob, "/\(topic.id)/json", in: rig)
            let late = try await NtfySubscriber(alice, "/alerts/json", in: rig)
            defer { for subscriber in [early, late] { subscriber.stop() } }
            _ = try await alice.publish(json: #"{"body": "down", "priority": 5, "repeatSeconds": 5}"#)
            try await Wait.until("the message, the step and a repeat have come") { early.texts.count >= 3 }
            try await alice.perform("DELETE /api/v1/topics/alerts")
            for subscriber in [early, late] { try await subscriber.process.waitForExit() }
            #expect(late.texts == ["down"])
        }
    }

    @Test func aRuleIsCheckedShownAndRemoved() async throws {
        try await Rig.run { rig in
            let (alice, _) = (try await rig.user(), try await rig.user("bob"))
            let topic = try await alice.createTopic("alerts")
            let patch = { (rule: String) in #"PATCH /api/v1/topics/alerts {"escalation": \#(rule)}"# }
            let step = { (seconds: Int, user: String) in #"{"afterSeconds": \#(seconds), "users": ["\#(user)"]}"# }
            let faulty = [
                "", step(60, "bob"), step(60, "nobody"), step(-1, "alice"), step(.max, "alice"),
                step(1, "alice") + "," + step(2, "alice"), #"{"afterSeconds": 1, "users": []}"#,
            ]
            try await alice.expectRefusal(400, faulty.map { patch(#"{"steps": [\#($0)]}"#) })
            try await alice.perform(patch(#"{"steps": [\#(step(0, "alice"))]}"#))
            let rule = EscalationRule(priority: 4, steps: [.init(afterSeconds: 0, users: [topic.owner])])
            #expect(try await alice.sync().changes.latestTopics.map(\.escalation) == [rule])
            try await alice.perform(patch("null"))
            #expect(try await alice.topics() == [topic])
        }
    }
}
