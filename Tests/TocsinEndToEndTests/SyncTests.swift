import Testing
import TocsinEventLoop
import TocsinHTTP
import TocsinHarness
import TocsinModel

@CoreActor
struct SyncTests {
    @Test func aStreamResumedOnAnotherNodeAfterARestartHasEachMessageOnce() async throws {
        try await Rig.run(nodes: 3) { rig in
            let alice = try await rig.user()
            try await alice.createTopic("alerts")
            let first = try await EventStream(alice)
            try await first.waitForMessage(alice.publish("A").id)
            first.close()
            for body in ["B", "C"] { try await alice.publish(body) }
            try await rig.nodes[0].kill()
            try await rig.cluster.start()

            let racing = Task { try await alice.publish("D") }
            let resumed = try await EventStream(alice.on(rig.nodes[1]), lastEventID: first.cursor)
            try await resumed.waitForMessage(racing.value.id)
            try await resumed.waitForMessage(alice.publish("last").id)
            #expect(resumed.changes.messages.map(\.body).sorted() == ["B", "C", "D", "last"])
            #expect(resumed.notices == ["open"])
        }
    }

    @Test func aStreamWithoutACursorStartsNowAndItsFirstCursorResumesThere() async throws {
        try await Rig.run { rig in
            let alice = try await rig.user()
            try await alice.createTopic("alerts")
            try await alice.publish("past")
            let stream = try await EventStream(alice)
            let opening = try #require(stream.cursor)
            let message = try await alice.publish("now")
            try await stream.waitForMessage(message.id)

            #expect(stream.changes.messages == [message])
            #expect(try await alice.sync(cursor: opening).changes == stream.changes)
            #expect(try await alice.sync(cursor: stream.cursor).changes == [])
        }
    }

    @Test func syncPagesTakenFromEachNodeInTurnHoldEverythingOnce() async throws {
        try await Rig.run(nodes: 3) { rig in
            let alice = try await rig.user()
            let topics = [try await alice.createTopic("one").id, try await alice.createTopic("two").id]
            var expected = topics
            for number in 0..<21 {
                expected.append(try await alice.on(rig.nodes[number % 3]).publish("x", to: topics[number % 2]).id)
            }
            for node in rig.nodes {
                try await Wait.until("\(node.name) has all") {
                    try await alice.on(node).sync().changes.messages.count == 21
                }
            }

            var pages: [SyncPage] = []
            while pages.last?.more != false, pages.count < 100 {
                pages.append(
                    try await alice.on(rig.nodes[pages.count % 3]).syncPage(cursor: pages.last?.cursor, limit: 4))
            }
            #expect(pages.flatMap(\.changes).map(\.id).sorted() == expected.sorted())
            #expect(pages.allSatisfy { $0.changes.count <= 4 && !$0.gap && !$0.incomplete })
            #expect(pages.dropFirst().allSatisfy { !$0.reset })
        }
    }

    @Test func readMarksAndAcknowledgementsReachAnotherNode() async throws {
        try await Rig.run(nodes: 2) { rig in
            let alice = try await rig.user()
            let topic = try await alice.createTopic("alerts")
            let message = try await alice.publish("disk full")
            let stream = try await EventStream(alice.on(rig.nodes[1]))
            for mark in ["read", "ack"] {
                try await alice.perform("PUT /api/v1/topics/alerts/messages/\(message.id)/\(mark)")
                try await alice.expectRefusal(404, "PUT /api/v1/topics/alerts/messages/AAAAAAAAAAAA/\(mark)")
            }
            try await Wait.until("both are on the stream") { stream.changes.contains { $0.kind == .ack } }

            let marks = try await alice.sync().changes.filter { [.read, .ack].contains($0.kind) }
            #expect(stream.changes == marks)
            try #require(marks.map(\.kind) == [.read, .ack])
            #expect(marks[0].data == .read(ReadMark(topicId: topic.id, messageId: message.id)))
            guard case .ack(let acknowledgement) = marks[1].data else { throw ToolError("\(marks[1]) has no data") }
            #expect([acknowledgement.messageId, acknowledgement.userId] == [message.id, topic.owner])
            #expect(acknowledgement.userName == "alice" && acknowledgement.at >= message.createdAt)
        }
    }

    @Test func eachChangeToATopicHasAGreaterVersion() async throws {
        try await Rig.run { rig in
            let alice = try await rig.user()
            let stream = try await EventStream(alice)
            let steps = [
                #"POST /api/v1/topics {"name": "alerts"}"#, "DELETE /api/v1/topics/alerts/subscription",
                #"PATCH /api/v1/topics/alerts {"retentionSeconds": 60}"#, "PUT /api/v1/topics/alerts/subscription",
                "DELETE /api/v1/topics/alerts",
            ]
            for step in steps {
                try await alice.perform(step)
                let expected = try await alice.topics().first.map(Change.Payload.topic)
                try await Wait.until("the greatest version shows \(step); the stream has \(stream.changes)") {
                    let greatest = stream.changes.max { $0.version.utf8.lexicographicallyPrecedes($1.version.utf8) }
                    return greatest != nil && greatest?.data == expected
                }
            }
        }
    }

    @Test func onlyAClientThatMissedAnExpiredMessageIsToldOfAGap() async throws {
        try await Rig.run { rig in
            let alice = try await rig.user()
            try await alice.createTopic("alerts", retentionSeconds: 1)
            let behind = try await alice.sync().cursor
            try await alice.publish("fleeting")
            let current = try await alice.sync(cursor: behind).cursor
            try await Wait.until("the message has expired") { try await alice.bodies().isEmpty }

            let page = try await alice.sync(cursor: behind)
            #expect(page.gap && page.changes.messages.isEmpty)
            #expect(try await !alice.sync(cursor: page.cursor).gap)
            #expect(try await !alice.sync(cursor: current).gap)
            let stream = try await EventStream(alice, cursor: behind)
            try await Wait.until("the stream tells of the gap") { stream.notices.contains("gap") }

            try await Wait.until("the message has left the disk") {
                try await rig.admin.cluster().nodes[0].messages == 0
            }
            #expect(try await alice.sync(cursor: behind).gap)
        }
    }
}
