import Foundation
import Testing
import TocsinEventLoop
import TocsinHTTP
import TocsinHarness
import TocsinKit

@CoreActor
struct ClientOutboxTests {
    @Test func itemsWaitAcrossLaunchesAndGoOutInOrderPastOneThatFails() async throws {
        try await Rig.run { rig in
            let (alice, store) = (try await rig.user(), URL(filePath: rig.newPath()))
            let topic = try await alice.createTopic("alerts")
            let page = try await alice.publish("page")
            let first = try await rig.device(of: alice, at: store)
            try await rig.killAll()
            try await first.publish(MessageDraft(body: "one"), to: "alerts")
            let stray = try await first.publish(MessageDraft(body: "stray"), to: "ops/db 1")
            try await first.acknowledge(page.id, in: topic.id)
            try await first.markRead(page.id, in: topic.id)
            #expect(try await first.markRead(page.id, in: topic.id) == nil)
            try await first.publish(MessageDraft(body: "two"), to: "alerts")
            await #expect(throws: TocsinError.self) { try await first.sendOutbox() }

            let client = try TocsinClient(storeAt: store)
            let waiting = try await client.fetch(.outbox)
            #expect(waiting.map(\.state) == Array(repeating: .waiting, count: 5))
            #expect(waiting[0].reason?.contains("No node could answer") == true)
            let local = try #require(await client.fetch(.message(page.id)))
            #expect(local.isRead && local.isAcknowledgementWaiting && local.acknowledgement?.userName == "alice")

            try await rig.nodes[0].start()
            async let other = first.sync()
            _ = try await (client.sync(), other)
            let settled = try await client.fetch(.outbox)
            #expect(settled.map(\.state) == [.sent, .failed, .sent, .sent, .sent])
            #expect(settled[1].problem?.code == "topic_not_found" && settled[4].message?.body == "two")
            #expect(try await alice.bodies() == ["page", "one", "two"])
            let elsewhere = try #require(await rig.device(of: alice).fetch(.message(page.id)))
            #expect(try await client.fetch(.message(page.id)) == elsewhere && elsewhere.isRead)

            try await alice.createTopic("ops/db 1")
            try await client.retry(stray.id)
            try await client.sendOutbox()
            #expect(try await alice.bodies(in: "ops/db 1") == ["stray"])
        }
    }

    @Test func anAcknowledgementThatWaitedLeavesALaterOutagePaging() async throws {
        try await Rig.run { rig in
            let alice = try await rig.user()
            try await alice.createTopic("alerts")
            try await alice.registerWebhook(rig.webhooks.url(of: "pager"))
            let first = try await alice.publish(json: #"{"body": "first", "key": "db", "repeatSeconds": 5}"#)
            let client = try await rig.device(of: alice)
            try await rig.killAll()
            try await client.acknowledge(first.id, in: first.topicId)
            await #expect(throws: TocsinError.self) { try await client.sendOutbox() }
            try await rig.nodes[0].start()
            _ = try await alice.publish(json: #"{"body": "over", "key": "db", "state": "resolved"}"#)
            _ = try await alice.publish(json: #"{"body": "second", "key": "db", "repeatSeconds": 5}"#)
            try await client.sync()
            #expect(try await client.fetch(.message(first.id))?.acknowledgement?.upToMessage == true)
            try await Wait.until("it repeats") { rig.webhooks.bodies(at: "pager").count { $0 == "second" } >= 3 }
        }
    }

    @Test func aPublishWhoseAnswerWasLostIsStillOneMessage() async throws {
        try await Rig.run(nodes: 2, arguments: ["--min-copies", "2"]) { rig in
            let alice = try await rig.user()
            try await alice.createTopic("alerts")
            let client = try await rig.device(of: alice)
            // The proxy hands the request on, and answers 502 whatever the node said.
            let lossy = """
                location / { mirror /copy; proxy_pass http://unix:/nonexistent; }
                location = /copy { internal; proxy_pass \(alice.url)$request_uri; }
                """
            try await Nginx.run(lossy, in: rig) { proxy in
                try await client.setNodes(NodeAddress.list(proxy))
                try await client.publish(MessageDraft(title: "db1", body: "once", tags: [" a ", ""]), to: "alerts")
                await #expect(throws: TocsinError.self) { try await client.sendOutbox() }
                try await Wait.until("the node has it") { try await alice.bodies() == ["once"] }
            }
            try await client.setNodes([rig.urls[1]])
            try await client.sync()
            #expect(try await client.fetch(.outbox).map(\.state) == [.sent])
            #expect(try await alice.bodies() == ["once"])
        }
    }

    @Test(arguments: [false, true])
    func markingATopicReadCoversWhatTheDeviceHadWhetherOrNotItsCursorIsReset(isReset: Bool) async throws {
        try await Rig.run { rig in
            let (alice, bob) = (try await rig.user(), try await rig.user("bob"))
            let topic = try await alice.createTopic("alerts")
            for number in 1...101 { try await alice.publish("seen \(number)") }
            let client = try await rig.device(of: alice)
            try await client.markAllRead(in: topic.id)
            #expect(try await client.fetch(.unreadCount) == 0)
            try await alice.publish("unseen")
            try await bob.createTopic("other")
            if isReset { try await bob.share("other", with: "alice") }
            try await client.sync()
            for device in [client, try await rig.device(of: alice)] {
                #expect(try await device.fetch(.messages(onlyUnread: true)).map(\.message.body) == ["unseen"])
            }

            let route = "PUT /api/v1/topics/alerts/read"
            let answer: MarkedMessages = try await alice.send(#"\#(route) {"messageIds": ["nope", ""]}"#).decoded()
            #expect(answer == MarkedMessages(marked: 0, missing: ["nope", ""]))
            let tooMany = String(decoding: JSON.encode(["messageIds": (0...1000).map(String.init)]), as: UTF8.self)
            try await alice.expectRefusal(400, "\(route) \(tooMany)", "POST /api/v1/topics/new/messages?create=true {}")
            #expect(try await alice.topics().count == (isReset ? 2 : 1))
        }
    }

    @Test func aRefusedMarkIsTakenBackUntilItIsRetried() async throws {
        try await Rig.run { rig in
            let (alice, bob) = (try await rig.user(), try await rig.user("bob"))
            try await alice.createTopic("alerts")
            try await alice.share(with: "bob")
            let page = try await alice.publish("page")
            let client = try await rig.device(of: bob)
            try await client.acknowledge(page.id, in: page.topicId)
            try await client.markAllRead(in: page.topicId)
            try await alice.perform("DELETE /api/v1/topics/alerts/members/bob")
            try await client.sendOutbox()
            #expect(try await client.fetch(.outbox).map(\.state) == [.failed, .failed])
            let entry = try #require(await client.fetch(.message(page.id)))
            #expect(!entry.isRead && entry.acknowledgement == nil)

            try await alice.share(with: "bob")
            for item in try await client.fetch(.outbox) { try await client.retry(item.id) }
            try await client.sendOutbox()
            let elsewhere = try #require(await rig.device(of: bob).fetch(.message(page.id)))
            #expect(elsewhere.isRead && elsewhere.acknowledgement?.userName == "bob")
        }
    }
}
