import Testing
import TocsinEventLoop
import TocsinHTTP
import TocsinHarness
import TocsinModel

@CoreActor
struct TopicTests {
    @Test func creatingANameTwiceInAnySpellingGivesOneTopic() async throws {
        try await Rig.run { rig in
            let alice = try await rig.user()
            let topic = try await alice.createTopic("Café / prod")
            #expect(topic.role == .manager && topic.subscribed && topic.retentionSeconds == 90 * 86_400)
            #expect(!topic.arn.isEmpty)
            let spelling = " CAFE\u{301} / PROD "
            #expect(try await alice.createTopic(spelling).id == topic.id)
            #expect(try await alice.publish("x", to: spelling).topicId == topic.id)
            #expect(try await alice.topics().map(\.id) == [topic.id])
        }
    }

    @Test func aRetentionOfZeroKeepsMessagesForEver() async throws {
        try await Rig.run { rig in
            let alice = try await rig.user()
            try await alice.createTopic("alerts")
            try await alice.perform(#"PATCH /api/v1/topics/alerts {"retentionSeconds": 0}"#)
            #expect(try await alice.send("GET /api/v1/topics/alerts").decoded(as: Topic.self).retentionSeconds == 0)
            #expect(try await alice.publish("x").expiresAt == nil)
        }
    }

    @Test func aDeletedTopicsNameStartsEmptyAndInheritsNothing() async throws {
        try await Rig.run(nodes: 2) { rig in
            let alice = try await rig.user()
            let old = try await alice.createTopic("alerts", retentionSeconds: 600)
            let sender = alice.with(token: try await alice.createToken(scope: .publish, topics: ["alerts"]).token)
            let message = try await sender.publish("old")
            let cursor = try await alice.sync().cursor

            let elsewhere = alice.on(rig.nodes[1])
            try await elsewhere.perform("DELETE /api/v1/topics/alerts")
            #expect(try await alice.sync(cursor: cursor).changes.contains { $0.id == old.id && $0.deleted })
            let new = try await elsewhere.createTopic("alerts")
            #expect(new.id != old.id && new.retentionSeconds == 90 * 86_400)
            #expect(try await alice.topics() == [new])
            try await alice.expectRefusal(404, requests(touching: old.id, message: message.id))
            #expect([403, 404].contains(try await sender.send("POST /alerts new").status))
            #expect(try await alice.bodies() == [])
            #expect(try await alice.sync().changes.messages == [])
        }
    }

    @Test func historyIsPagedAndFilteredInBothOrders() async throws {
        try await Rig.run { rig in
            let alice = try await rig.user()
            try await alice.createTopic("alerts")
            var all: [Message] = []
            for number in 0..<12 {
                let draft = MessageDraft(
                    type: Int64(number % 3), title: number == 5 ? "Backup" : "",
                    body: number % 2 == 0 ? "disk full" : "load")
                all.append(try await alice.publish(draft, to: "alerts"))
                try await Wait.until("the clock moves") {
                    SystemClock.wallMilliseconds > all[number].createdAt.milliseconds
                }
            }
            let (after, before) = ("\(all[2].createdAt)", "\(all[9].createdAt)")
            let filters: [([String: String], [Int])] = [
                ([:], Array(0..<12)), (["after": after], Array(3..<12)), (["before": before], Array(0..<9)),
                (["type": "1"], [1, 4, 7, 10]), (["q": "DISK"], [0, 2, 4, 6, 8, 10]), (["q": "backup"], [5]),
                (["q": "absent"], []), (["q": #"" OR * NEAR("#], []),
                (["after": after, "before": before, "type": "0", "q": "disk"], [6]),
            ]
            for (filter, numbers) in filters {
                var filter = filter.merging(["limit": "2"]) { given, _ in given }
                let expected = numbers.map { all[$0].id }
                #expect(
                    try await alice.messages(in: "alerts", filter: filter).map(\.id) == expected.reversed(), "\(filter)"
                )
                filter["order"] = "asc"
                #expect(try await alice.messages(in: "alerts", filter: filter).map(\.id) == expected, "\(filter)")
            }
        }
    }

    @Test func aPageHoldsAHundredAndLaterMessagesDoNotShiftTheNext() async throws {
        try await Rig.run { rig in
            let alice = try await rig.user()
            try await alice.createTopic("alerts")
            let publishes = (0..<105).map { number in Task { try await alice.publish("\(number)").id } }
            var ids: [String] = []
            for publish in publishes { ids.append(try await publish.value) }

            let first: Page<Message> = try await alice.send("GET /api/v1/topics/alerts/messages").decoded()
            try await alice.publish("later")
            let next = (try #require(first.next)).percentEncoded()
            let second: Page<Message> = try await alice.send("GET /api/v1/topics/alerts/messages?page=\(next)")
                .decoded()
            #expect(first.items.count == 100 && second.next == nil)
            #expect((first.items + second.items).map(\.id).sorted() == ids.sorted())
        }
    }

    @Test func theSevenTCMRoutesCarryAMessageToADevice() async throws {
        try await Rig.run { rig in
            let alice = try await rig.user()
            let empty: [String: String] = [:]
            let phone = rig.webhooks.url(of: "phone")
            let device: Device = try await alice.send(
                #"POST /tcm/register-device-token {"token": "\#(phone)", "platform": "webhook"}"#
            ).decoded()
            let android: Device = try await alice.send(#"POST /tcm/register-device-token {"token": "abc"}"#).decoded()
            #expect(device.platform == .webhook && android.platform == .fcm)
            #expect(try await alice.send(#"POST /tcm/deregister-device-token {"token": "abc"}"#).decoded() == empty)
            #expect(try await alice.devices().map(\.id) == [device.id])

            let topic: Topic = try await alice.send(#"POST /tcm/create-topic {"name": "trades"}"#).decoded()
            let byID = #"{"topicId": "\#(topic.id)"}"#
            #expect(
                try await !alice.send("POST /tcm/unsubscribe-from-topic \(byID)").decoded(as: Topic.self).subscribed)
            #expect(try await alice.send(#"POST /tcm/subscribe-to-topic {"topicName": "trades"}"#).decoded() == topic)
            let message: Message = try await alice.send(
                #"POST /tcm/create-message {"topicId": "\#(topic.id)", "type": 2, "title": "Filled", "body": "100 at 5"}"#
            ).decoded()
            #expect(message.type == 2 && message.title == "Filled" && message.body == "100 at 5")
            try await rig.webhooks.waitForDelivery(of: [message.id], to: "phone")

            #expect(try await alice.send("POST /tcm/delete-topic \(byID)").decoded() == empty)
            #expect(try await alice.topics() == [])
        }
    }
}
