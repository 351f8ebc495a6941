import Foundation
import Testing
import TocsinEventLoop
import TocsinHTTP
import TocsinHarness
import TocsinModel

@CoreActor
struct PublishingTests {
    @Test func curlsFormLabelledBodyIsTakenLiterally() async throws {
        try await Rig.run { rig in
            let alice = try await rig.user()
            _ = try await rig.curl(alice, "/alerts", ["-d", "a=1&b=50%+"])
            #expect(try await alice.bodies() == ["a=1&b=50%+"])
        }
    }

    @Test func aPlainPublishTakesItsHeadersAndTellsWhatItReached() async throws {
        try await Rig.run { rig in
            let alice = try await rig.user()
            let arguments = ["-d", "disk full", "-H", "Title: Café", "-H", "Priority: high"]
            let first = try JSON.decode(PlainReply.self, from: Array(await rig.curl(alice, "/alerts", arguments).utf8))
            #expect(
                [first.event, first.topic, first.title, first.message] == ["message", "alerts", "Café", "disk full"])
            #expect(first.priority == 4 && first.topicCreated && first.devices == 0)
            let stored = try #require(try await alice.messages(in: first.topicId).first)
            #expect(stored.id == first.id && stored.title == "Café" && stored.priority == 4)
            #expect(first.time == stored.createdAt.milliseconds / 1_000)

            try await alice.registerWebhook(rig.webhooks.url(of: "phone"))
            let second: PlainReply = try await alice.send("POST /Alerts again").decoded()
            #expect(second.topicId == first.topicId && !second.topicCreated)
            #expect(second.priority == 3 && second.devices == 1)
        }
    }

    @Test func untidyJSONMeansTheSameAsTheCleanRequest() async throws {
        try await Rig.run { rig in
            let alice = try await rig.user()
            try await alice.createTopic("alerts")
            let clean = #"{"title": "Disk", "body": "full", "priority": 4}"#
            let json = ["-H", "Content-Type: application/json"]
            let chunked = json + ["-H", "Transfer-Encoding: chunked", "-H", "Expect: 100-continue", "--include"]
            let requests: [(body: String, options: [String])] = [
                (clean, json), ("\u{FEFF}" + clean, json), (clean, ["-H", "Content-Type:"]), (clean, []),
                (clean.replacingOccurrences(of: " ", with: "\r\n") + "\r\n", json),
                (#"{"colour": {"r": [1]}, "# + clean.dropFirst(), json), (clean, chunked),
            ]
            for (body, options) in requests {
                let file = try rig.file(holding: body.utf8)
                let output = try await rig.curl(
                    alice, "/api/v1/topics/alerts/messages", options + ["--data-binary", "@\(file)"])
                #expect(output.hasPrefix("HTTP/1.1 100") == (options == chunked))
            }
            let stored = try await alice.messages(in: "alerts").map { "\($0.title) \($0.body) \($0.priority)" }
            #expect(stored == Array(repeating: "Disk full 4", count: requests.count))
        }
    }

    @Test func aMessageKeepsEveryFieldAndCannotBeChanged() async throws {
        try await Rig.run { rig in
            let alice = try await rig.user()
            let topic = try await alice.createTopic("alerts")
            let draft = MessageDraft(
                type: 7, title: "Disk", body: "full\n\0\u{2028}🔥", priority: 5, tags: ["db", "prod"],
                url: "https://example.com/runbook", key: "disk", state: .firing)
            let message = try await alice.publish(draft, to: "alerts")
            #expect(message.id.count == 12 && message.id.allSatisfy { $0.isASCII && ($0.isLetter || $0.isNumber) })
            var expected = Message(
                id: message.id, topicId: topic.id, type: 7, title: draft.title, body: draft.body,
                createdAt: message.createdAt,
                expiresAt: Timestamp(milliseconds: message.createdAt.milliseconds + 90 * 86_400_000), priority: 5,
                tags: draft.tags, url: draft.url, key: "disk", state: .firing, repeatSeconds: 300)
            expected.incidentId = message.incidentId
            expected.sender = MessageSender(name: "alice", token: "drill")
            #expect(message.incidentId != nil)
            #expect(message == expected)

            for method in ["PUT", "PATCH", "DELETE"] {
                let reply = try await alice.send(
                    #"\#(method) /api/v1/topics/alerts/messages/\#(message.id) {"body": "x"}"#)
                #expect([404, 405].contains(reply.status))
            }
            #expect(try await alice.messages(in: "alerts") == [expected])
            try await alice.expectRefusal(404, #"POST /api/v1/topics/unknown/messages {"body": "x"}"#)
        }
    }

    @Test func aRepeatedKeyIsOneMessageUnlessTheContentDiffers() async throws {
        try await Rig.run { rig in
            let alice = try await rig.user()
            try await alice.createTopic("alerts")
            let first = try await alice.publish(MessageDraft(body: "one"), to: "alerts", idempotencyKey: "k")
            try await rig.nodes[0].kill()
            try await rig.cluster.start()
            #expect(try await alice.publish(MessageDraft(body: "one"), to: "alerts", idempotencyKey: "k") == first)
            try await alice.publish(MessageDraft(body: "two"), to: "alerts", idempotencyKey: "k")
            #expect(try await alice.bodies() == ["one", "two"])
        }
    }

    @Test func fiftyParallelPublishesSucceedDuringPollingExpiryAndABackup() async throws {
        try await Rig.run(nodes: 3) { rig in
            let alice = try await rig.user()
            try await alice.createTopic("alerts")
            let brief = try await alice.createTopic("brief", retentionSeconds: 1)
            let expiring = SteadyPublisher(alice, topic: brief.id)
            defer { expiring.cancel() }
            let first = try await alice.publish("first", to: brief.id)
            try await Wait.until("expiry has begun") { try await !alice.messages(in: brief.id).contains(first) }

            let copy = rig.newPath()
            let backup = try ChildProcess(
                "sqlite3", ["-readonly", "\(rig.nodes[0].dataFolder)/tocsin.db", "VACUUM INTO '\(copy)'"],
                logFile: rig.newPath())
            let publishes = (0..<50).map { number in
                Task { try await alice.on(rig.nodes[number % 3]).publish("number \(number)").id }
            }
            var polled: [String] = []
            var cursor: String?
            try await Wait.until("polling has found 50 messages, not \(polled.count)") {
                let page = try await alice.sync(cursor: cursor)
                cursor = page.cursor
                polled += page.changes.messages.filter { $0.topicId != brief.id }.map(\.id)
                return polled.count >= 50
            }
            var accepted: [String] = []
            for publish in publishes { accepted.append(try await publish.value) }
            await expiring.stop()

            #expect(expiring.failures == [])
            #expect(polled.sorted() == accepted.sorted())
            #expect(try await alice.messages(in: "alerts").map(\.id).sorted() == accepted.sorted())
            #expect(try await backup.waitForExit() == .code(0), "\(backup.output)")
        }
    }

    /// Alertmanager drops an alert that is answered 429, and retries one that is answered 503.
    @Test(arguments: [("/alerts", 429), ("/hooks/alertmanager/alerts", 503)])
    func aStormFromOneTokenIsSlowedAndBlocksNoOther(path: String, status: Int) async throws {
        try await Rig.run(arguments: ["--rate-limit", "1"]) { rig in
            let alice = try await rig.user()
            try await alice.createTopic("alerts")
            let stormy = alice.with(token: try await alice.createToken(scope: .publish).token)
            var refusal: OutgoingResponse?
            for _ in 0..<500 where refusal == nil {
                let reply = try await stormy.send("POST \(path) \(status == 429 ? "text" : alertmanagerPayload)")
                if reply.status != 200 { refusal = reply }
            }
            #expect(refusal?.status == status)
            #expect(refusal?.headers["Retry-After"] != nil)
            try await alice.publish("calm")
        }
    }
}
