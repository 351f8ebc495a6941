import Testing
import TocsinEventLoop
import TocsinHTTP
import TocsinHarness
import TocsinModel

@CoreActor
struct TimerTests {
    @Test func pagingGoesOnThroughARestartUntilEachIncidentEnds() async throws {
        try await Rig.run { rig in
            let alice = try await rig.user()
            let rule = #"{"name": "alerts", "paging": {"priority": 5, "repeatSeconds": 5}}"#
            #expect(
                try await alice.send("POST /api/v1/topics \(rule)").decoded(as: Topic.self).paging?.repeatSeconds == 5)
            let device = try await alice.registerWebhook(rig.webhooks.url(of: "pager"))
            var sent: [String: Message] = [:]
            // The one that nothing ends comes last, so its second repeat shows that the others' time has passed too.
            let cases = [
                ("below", #""priority": 4"#), ("acked", #""repeatSeconds": 5"#),
                ("resolved", #""priority": 5, "key": "k""#),
                ("brief", #""repeatSeconds": 5, "repeatForSeconds": 5"#), ("open", #""priority": 5"#),
            ]
            for (body, fields) in cases {
                let message = try await alice.publish(json: #"{"body": "\#(body)", \#(fields)}"#)
                sent[body] = message
                if body == "acked" { try await alice.perform("PUT /api/v1/topics/alerts/messages/\(message.id)/ack") }
            }
            _ = try await alice.publish(json: #"{"body": "over", "priority": 5, "key": "k", "state": "resolved"}"#)
            try await rig.nodes[0].stop()
            try await rig.cluster.start()

            let count = { (body: String) in rig.webhooks.bodies(at: "pager").count { $0 == body } }
            try await Wait.until("the open incident has been pushed four times") { count("open") >= 4 }
            #expect(["below", "acked", "resolved", "over"].map(count) == [1, 1, 1, 1])
            #expect((1...2).contains(count("brief")))
            #expect(try await alice.bodies() == cases.map(\.0) + ["over"])
            #expect(try await rig.admin.cluster().nodes.map(\.messages) == [6])
            let trail = try await alice.waitForTrail(of: try #require(sent["open"]), to: device, status: .delivered)
            #expect(trail.attempts.prefix(3).map(\.kind) == [.alert, .repeat, .repeat])
        }
    }

    @Test func aDelayedMessageReachesALaterCursorThoughItsNodeHasDied() async throws {
        try await Rig.run(nodes: 3) { rig in
            let topic = try await rig.user().createTopic("alerts")
            let owner = try await rig.dispatchOwner(ofTopic: topic.id)
            let alice = owner.client(token: try await rig.admin.createToken(for: "alice"))
            let elsewhere = alice.on(try #require(rig.nodes.first { $0 !== owner }))
            try await alice.registerWebhook(rig.webhooks.url(of: "phone"))
            let delayed = try await alice.publish(json: #"{"body": "S", "delaySeconds": 10}"#)
            try await alice.publish("A")
            let page = try await alice.sync()
            #expect(page.changes.messages.map(\.body) == ["A"])
            try await owner.kill()

            try await rig.webhooks.waitForDelivery(of: [delayed.id], to: "phone")
            var later: [Message] = []
            try await Wait.until("the feed has it") {
                later = try await elsewhere.sync(cursor: page.cursor).changes.messages
                return !later.isEmpty
            }
            #expect(later.map(\.id) == [delayed.id] && later[0].createdAt >= delayed.createdAt)
            print(
                "Delayed message released \(later[0].createdAt.milliseconds - delayed.createdAt.milliseconds) ms after its time"
            )
            try await rig.cluster.start()
            #expect(try await alice.bodies() == ["A", "S"])
            #expect(
                try await alice.send("GET /api/v1/topics/alerts/delayed").decoded(as: Page<Message>.self).items == [])
        }
    }

    @Test func aDelayedMessageIsReplacedOrCancelledByItsKey() async throws {
        try await Rig.run(nodes: 2) { rig in
            let alice = try await rig.user()
            let other = alice.on(rig.nodes[1])
            try await alice.createTopic("alerts")
            for key in ["replaced", "cancelled", "overtaken"] {
                _ = try await alice.publish(json: #"{"body": "old", "key": "\#(key)", "delaySeconds": 3600}"#)
            }
            let retried = [("Idempotency-Key", "1"), ("In", "1h")]
            let first: PlainReply = try await alice.send("POST /alerts kept", headers: retried).decoded()
            #expect(
                try await other.send("POST /alerts kept", headers: retried).decoded(as: PlainReply.self).id == first.id)
            try await other.perform("DELETE /api/v1/topics/alerts/delayed/cancelled")
            try await other.expectRefusal(404, "DELETE /api/v1/topics/alerts/delayed/cancelled")
            _ = try await other.publish(json: #"{"body": "now", "key": "overtaken"}"#)
            _ = try await other.publish(json: #"{"body": "new", "key": "replaced", "delaySeconds": 1}"#)

            try await Wait.until("the replacement is released") { try await alice.bodies() == ["now", "new"] }
            let waiting: Page<Message> = try await alice.send("GET /api/v1/topics/alerts/delayed").decoded()
            #expect(waiting.items.map(\.id) == [first.id])
            try await alice.expectRefusal(
                400, #"POST /api/v1/topics/alerts/messages {"body": "x", "delaySeconds": 9223372036854775807}"#,
                #"POST /api/v1/topics/alerts/messages {"body": "x", "repeatSeconds": 4}"#,
                #"PATCH /api/v1/topics/alerts {"paging": {"priority": 6, "repeatSeconds": 5}}"#)
        }
    }
}
