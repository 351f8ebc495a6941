import Testing
import TocsinEventLoop
import TocsinHTTP
import TocsinHarness
import TocsinModel

@CoreActor
struct PartitionTests {
    @Test func aCursorFromOneSideOfAPartitionStillYieldsTheOtherSidesEarlierMessage() async throws {
        try await Rig.run(nodes: 3, links: .proxied) { rig in
            let alice = try await rig.user()
            try await alice.createTopic("alerts")
            rig.cluster.isolate(rig.nodes[1])
            let early = try await alice.on(rig.nodes[1]).publish("X")
            try await alice.publish("Y")
            let page = try await alice.sync()
            #expect(page.changes.messages.map(\.body) == ["Y"])
            try await rig.waitUntil(rig.nodes[0], misses: rig.nodes[1])

            rig.cluster.healAll()
            for node in rig.nodes {
                let stream = try await EventStream(alice.on(node), cursor: page.cursor)
                try await stream.waitForMessage(early.id)
                #expect(stream.changes.messages == [early])
                #expect(try await alice.on(node).sync(cursor: page.cursor).changes.messages == [early])
            }
        }
    }

    @Test func aPublishThatTimedOutAndWasRetriedElsewhereIsOneMessage() async throws {
        try await Rig.run(nodes: 3, links: .proxied) { rig in
            let alice = try await rig.user()
            try await alice.createTopic("alerts")
            let stream = try await EventStream(alice.on(rig.nodes[2]))
            let draft = MessageDraft(body: "disk full")

            // The frozen node finds the request when it wakes, and being cut off cannot know of the retry.
            rig.cluster.isolate(rig.nodes[0])
            rig.nodes[0].freeze()
            var impatient = alice
            impatient.timeout = .milliseconds(300)
            await #expect(throws: HTTPClientError.self) {
                try await impatient.publish(draft, to: "alerts", idempotencyKey: "job-17")
            }
            let retried = try await alice.on(rig.nodes[1]).publish(draft, to: "alerts", idempotencyKey: "job-17")
            rig.nodes[0].thaw()
            #expect(try await alice.publish(draft, to: "alerts", idempotencyKey: "job-17").id == retried.id)
            rig.cluster.healAll()

            let last = try await alice.publish("last")
            try await stream.waitForMessage(last.id)
            #expect(stream.changes.messages.map(\.id) == [retried.id, last.id])
            for node in rig.nodes {
                try await Wait.until("\(node.name) holds the two messages") {
                    try await alice.on(node).messages(in: "alerts").map(\.id).sorted()
                        == [retried.id, last.id].sorted()
                }
                #expect(try await alice.on(node).sync().changes.messages.count == 2)
            }
        }
    }

    @Test(arguments: [false, true])
    func aMessageGetsRoundABrokenLink(isOneWay: Bool) async throws {
        try await Rig.run(nodes: 3, links: .proxied) { rig in
            let alice = try await rig.user()
            try await alice.createTopic("alerts")
            let stream = try await EventStream(alice.on(rig.nodes[1]))
            rig.cluster.cut(from: rig.nodes[0], to: rig.nodes[1])
            if !isOneWay { rig.cluster.cut(from: rig.nodes[1], to: rig.nodes[0]) }
            try await stream.waitForMessage(alice.publish("round the back").id)

            rig.cluster.heal(between: rig.nodes[0], and: rig.nodes[1])
            try await rig.nodes[2].kill()
            try await stream.waitForMessage(alice.publish("straight across").id)
        }
    }

    @Test func bothSidesOfAPartitionPushAndADeletionWinsAfterIt() async throws {
        try await Rig.run(nodes: 3, links: .proxied) { rig in
            let alice = try await rig.user()
            let topic = try await alice.createTopic("alerts")
            try await alice.registerWebhook(rig.webhooks.url(of: "phone"))
            rig.cluster.isolate(rig.nodes[2])
            let ids = [try await alice.publish("majority").id, try await alice.on(rig.nodes[2]).publish("minority").id]
            try await rig.webhooks.waitForDelivery(of: ids, to: "phone")

            try await alice.perform("DELETE /api/v1/topics/alerts")
            try await alice.on(rig.nodes[2]).publish("too late")
            rig.cluster.healAll()
            for node in rig.nodes {
                try await Wait.until("\(node.name) has no topic") { try await alice.on(node).topics().isEmpty }
                try await alice.on(node).expectRefusal(404, "GET /api/v1/topics/\(topic.id)/messages")
            }
        }
    }
}
