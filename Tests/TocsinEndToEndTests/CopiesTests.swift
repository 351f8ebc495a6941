import Testing
import TocsinEventLoop
import TocsinHTTP
import TocsinHarness
import TocsinModel

@CoreActor
struct CopiesTests {
    private let publish = #"POST /api/v1/topics/alerts/messages {"body": "disk full"}"#

    @Test func theReplyCountsTheCopiesAsNodesDie() async throws {
        try await Rig.run(nodes: 3) { rig in
            let alice = try await rig.user()
            let topic = try await alice.createTopic("alerts")
            #expect(try await rig.admin.placement(ofTopic: topic.id).replicas.sorted() == rig.nodes.map(\.name))
            try await alice.waitForCopies(2...3, of: publish)
            try await alice.waitForCopies(3...3, of: publish, headers: [("Tocsin-Min-Copies", "3")])

            try await rig.nodes[2].kill()
            try await alice.waitForCopies(2...2, of: publish)
            try await rig.nodes[1].kill()
            let alone = try await alice.send(publish)
            #expect(alone.status == 200 && alone.copies == 1)
            #expect(alone.headers["Tocsin-Warning"]?.contains("Only one node") == true)

            let refused = try await alice.send(publish, headers: [("Tocsin-Min-Copies", "2")])
            #expect(refused.problem?.status == 503)
            #expect(refused.headers["Retry-After"] != nil)
        }
    }

    @Test func theHeaderOverridesTheOperatorsMinimum() async throws {
        try await Rig.run(nodes: 2, arguments: ["--min-copies", "2"]) { rig in
            let alice = try await rig.user()
            try await alice.createTopic("alerts")
            try await rig.nodes[1].kill()
            try await alice.expectRefusal(503, publish)
            let reply = try await alice.send(publish, headers: [("Tocsin-Min-Copies", "1")])
            #expect(reply.status == 200 && reply.copies == 1)
            #expect(try await alice.send(publish, headers: [("Tocsin-Min-Copies", "many")]).problem?.status == 400)
        }
    }

    @Test func everyWriteStatesItsCopies() async throws {
        try await Rig.run { rig in
            let alice = try await rig.user()
            try await alice.createTopic("alerts")
            let message = try await alice.publish("one")
            let writes = [
                publish, "POST /alerts plain", #"POST /api/v1/topics {"name": "other"}"#,
                #"PATCH /api/v1/topics/other {"retentionSeconds": 60}"#, "DELETE /api/v1/topics/other/subscription",
                "DELETE /api/v1/topics/other", "PUT /api/v1/topics/alerts/messages/\(message.id)/read",
                "PUT /api/v1/topics/alerts/messages/\(message.id)/ack", #"POST /tcm/create-topic {"name": "third"}"#,
                #"POST /api/v1/tokens {"label": "cron", "scope": "read"}"#,
                #"POST /api/v1/devices {"platform": "fcm", "token": "abc"}"#, "POST /api/v1/logout",
            ]
            for write in writes {
                let reply = try await alice.send(write)
                #expect(reply.status == 200 && reply.copies == 1, "\(write): \(reply.text)")
            }
        }
    }
}
