import Testing
import TocsinEventLoop
import TocsinHTTP
import TocsinHarness
import TocsinModel

/// The wiring of incidents and delays over real processes. Their rules are tested under a hand-turned clock.
@CoreActor
struct IncidentTests {
    @Test func anIncidentIsAnsweredAtEveryNodeAndOutlivesItsOwner() async throws {
        try await Rig.run(nodes: 3) { rig in
            let alice = try await rig.user()
            let topic = try await alice.createTopic("alerts")
            try await alice.registerWebhook(rig.webhooks.url(of: "alice"))
            let bob = try await rig.user("bob")
            try await alice.share(with: "bob")
            try await bob.registerWebhook(rig.webhooks.url(of: "bob"))
            try await bob.perform("DELETE /api/v1/topics/\(topic.id)/subscription")
            let message = try await alice.publish(json: #"{"body": "down", "key": "db", "state": "firing"}"#)
            let path = "/api/v1/incidents/\(try #require(message.incidentId))"
            for (node, answer) in zip(rig.nodes, ["ack", "unack", #"snooze {"seconds": 86400}"#]) {
                try await rig.cluster.waitUntilReplicated()
                try await alice.on(node).perform("POST \(path)/\(answer)")
            }
            try await rig.cluster.waitUntilReplicated()

            let owner = try await rig.dispatchOwner(ofTopic: topic.id)
            let survivor = try #require(rig.nodes.first { $0 !== owner })
            try await owner.kill()
            try await rig.waitUntil(survivor, misses: owner)
            let listed: Page<Incident> = try await bob.on(survivor).send("GET /api/v1/incidents?state=snoozed")
                .decoded()
            #expect(listed.items.map(\.id) == [message.incidentId])
            try await alice.on(survivor).perform(#"POST \#(path)/assign {"user": "bob"}"#)
            try await rig.webhooks.waitForDelivery(of: [message.id], to: "bob")
            try await bob.on(survivor).perform(#"POST \#(path)/notes {"text": "Mended."}"#)
            try await bob.on(survivor).perform(#"POST /api/v1/incidents/resolve {"ids": ["\#(listed.items[0].id)"]}"#)

            try await rig.cluster.start()
            let expected = ["acknowledged", "unacknowledged", "snoozed", "assigned", "noted", "resolved"]
            var incident: Incident?
            try await Wait.until("the restarted node has every answer: \(incident?.timeline ?? [])") {
                incident = try await alice.on(owner).send("GET \(path)").decoded(as: Incident.self)
                let answers = incident?.timeline?.filter { $0.by != nil }.map(\.event)
                return incident?.state == .resolved && answers == expected
            }
        }
    }

    @Test func anNtfyStreamRingsFromItsUsersStepOnAndEndsWithItsTopic() async throws {
        try await Rig.run { rig in
            let alice = try await rig.user()
            let bob = try await rig.user("bob")
            let topic = try await alice.createTopic("alerts")
            try await alice.share(with: "bob")
            // A step whose people have no device would be skipped.
            try await bob.registerWebhook(rig.webhooks.url(of: "bob"))
            let steps = #"[{"afterSeconds": 2, "users": ["bob"]}, {"afterSeconds": 43200, "users": ["alice"]}]"#
            try await alice.perform(#"PATCH /api/v1/topics/alerts {"escalation": {"steps": \#(steps)}}"#)
            let early = try await NtfySubscriber(bob, "/\(topic.id)/json", in: rig)
            let late = try await NtfySubscriber(alice, "/alerts/json", in: rig)
            defer { for subscriber in [early, late] { subscriber.stop() } }

            _ = try await alice.publish(json: #"{"body": "down", "priority": 5, "repeatSeconds": 5}"#)
            try await Wait.until("the message, the step and a repeat have come") { early.texts.count >= 3 }
            try await alice.perform("DELETE /api/v1/topics/alerts")
            for subscriber in [early, late] { try await subscriber.process.waitForExit() }
            #expect(late.texts == ["down"] && late.events.last?.priority == 2)
        }
    }

    @Test func anEscalationRuleIsCheckedShownAndRemoved() async throws {
        try await Rig.run { rig in
            let alice = try await rig.user()
            try await rig.admin.createUser("bob")
            let topic = try await alice.createTopic("alerts")
            let patch = { (rule: String) in #"PATCH /api/v1/topics/alerts {"escalation": \#(rule)}"# }
            let step = { (seconds: Int, user: String) in #"{"afterSeconds": \#(seconds), "users": ["\#(user)"]}"# }
            let faulty = [
                "", step(60, "bob"), step(60, "nobody"), step(-1, "alice"), step(.max, "alice"),
                step(1, "alice") + "," + step(2, "alice"), #"{"afterSeconds": 1, "users": []}"#,
            ]
            try await alice.expectRefusal(400, faulty.map { patch(#"{"steps": [\#($0)]}"#) })

            try await alice.perform(patch(#"{"steps": [\#(step(0, "Alice"))]}"#))
            let rule = EscalationRule(priority: 4, steps: [.init(afterSeconds: 0, users: [topic.owner])])
            #expect(try await alice.sync().changes.latestTopics.map(\.escalation) == [rule])
            try await alice.perform(patch("null"))
            #expect(try await alice.topics() == [topic])
        }
    }

    @Test func delayedMessagesAreListedAndCancelledAndBadTimesAreRefused() async throws {
        try await Rig.run { rig in
            let alice = try await rig.user()
            try await alice.createTopic("alerts")
            let retried = [("Idempotency-Key", "1"), ("In", "1h")]
            let kept: PlainReply = try await alice.send("POST /alerts kept", headers: retried).decoded()
            #expect(
                try await alice.send("POST /alerts kept", headers: retried).decoded(as: PlainReply.self).id == kept.id)
            _ = try await alice.publish(json: #"{"body": "old", "key": "cancelled", "delaySeconds": 3600}"#)
            try await alice.perform("DELETE /api/v1/topics/alerts/delayed/cancelled")
            try await alice.expectRefusal(404, "DELETE /api/v1/topics/alerts/delayed/cancelled")
            let waiting: Page<Message> = try await alice.send("GET /api/v1/topics/alerts/delayed").decoded()
            #expect(waiting.items.map(\.id) == [kept.id])
            try await alice.expectRefusal(
                400, #"POST /api/v1/topics/alerts/messages {"body": "x", "delaySeconds": 9223372036854775807}"#,
                #"POST /api/v1/topics/alerts/messages {"body": "x", "repeatSeconds": 4}"#,
                #"PATCH /api/v1/topics/alerts {"paging": {"priority": 6, "repeatSeconds": 5}}"#,
                "GET /api/v1/incidents?state=shut", "GET /api/v1/incidents?page=x")
        }
    }
}
