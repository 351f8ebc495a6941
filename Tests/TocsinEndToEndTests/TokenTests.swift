import Testing
import TocsinEventLoop
import TocsinHTTP
import TocsinHarness
import TocsinModel

@CoreActor
struct TokenTests {
    @Test func aPublishTokenCanDoNothingElse() async throws {
        try await Rig.run { rig in
            let alice = try await rig.user()
            try await alice.createTopic("alerts")
            let token = try await alice.createToken(scope: .publish)
            let sender = alice.with(token: token.token)
            let message = try await sender.publish("disk full")
            try await sender.perform("POST /alerts plain")
            try await sender.perform("GET /api/v1/push/web-key")
            try await sender.expectRefusal(
                403, "GET /api/v1/topics", "GET /api/v1/topics/alerts/messages", "GET /api/v1/sync",
                "GET /api/v1/tokens",
                "GET /api/v1/devices", "PUT /api/v1/topics/alerts/messages/\(message.id)/read",
                "PUT /api/v1/topics/alerts/messages/\(message.id)/ack", "DELETE /api/v1/topics/alerts/subscription",
                #"POST /api/v1/devices {"platform": "webhook", "token": "\#(rig.webhooks.url(of: "spy"))"}"#,
                #"POST /tcm/register-device-token {"token": "spy"}"#)
            try await sender.expectRefusal(403, management(tokenID: token.id))
            #expect(await #expect(throws: Problem.self) { try await EventStream(sender) }?.status == 403)
        }
    }

    @Test func aReadTokenNeitherPublishesNorManages() async throws {
        try await Rig.run { rig in
            let alice = try await rig.user()
            try await alice.createTopic("alerts")
            let message = try await alice.publish("disk full")
            let token = try await alice.createToken(scope: .read)
            let reader = alice.with(token: token.token)
            try await reader.expectRefusal(
                403, "POST /alerts plain", "POST /fresh plain", #"POST /api/v1/topics/alerts/messages {"body": "x"}"#,
                #"POST /api/v1/topics {"name": "fresh"}"#, "POST /hooks/alertmanager/alerts \(alertmanagerPayload)",
                #"POST /tcm/create-message {"topicName": "alerts", "type": 0, "title": "x", "body": "x"}"#)
            try await reader.expectRefusal(403, management(tokenID: token.id))
            #expect(try await reader.messages(in: "alerts") == [message])
            #expect(try await reader.sync().changes.messages == [message])
        }
    }

    @Test func aTokenLimitedToATopicSeesNoOther() async throws {
        try await Rig.run { rig in
            let alice = try await rig.user()
            let allowed = try await alice.createTopic("alerts")
            let hidden = try await alice.createTopic("private")
            let limited = alice.with(token: try await alice.createToken(scope: .full, topics: ["alerts"]).token)
            let stream = try await EventStream(limited)
            let secret = try await alice.publish("secret", to: "private")
            let message = try await limited.publish("disk full")

            for name in ["private", hidden.id] {
                try await limited.expectRefusal(404, requests(touching: name, message: secret.id))
            }
            for line in ["POST /private x", "POST /fresh x", #"POST /api/v1/topics {"name": "private"}"#] {
                #expect([403, 404].contains(try await limited.send(line).status), "\(line)")
            }
            #expect(try await limited.topics() == [allowed])
            #expect(Set(try await limited.sync().changes.map(\.id)) == [allowed.id, message.id])
            try await stream.waitForMessage(message.id)
            #expect(stream.changes.map(\.id) == [message.id])
            #expect(try await alice.topics().count == 2)
            #expect(try await alice.messages(in: "private") == [secret])
        }
    }

    @Test func aLimitedTokenCannotWidenItselfThroughATokenOrADevice() async throws {
        try await Rig.run { rig in
            let alice = try await rig.user()
            for name in ["alerts", "private"] { try await alice.createTopic(name) }
            try await alice.registerWebhook(rig.webhooks.url(of: "phone"))
            let limited = alice.with(token: try await alice.createToken(scope: .full, topics: ["alerts"]).token)

            // Refusing these is as good as passing the limit on.
            if let child = try? await limited.createToken(scope: .full) {
                try await alice.with(token: child.token).expectRefusal(404, "GET /api/v1/topics/private")
            }
            _ = try? await limited.registerWebhook(rig.webhooks.url(of: "spy"))
            for _ in 0..<2 {
                try await rig.webhooks.waitForDelivery(of: [alice.publish("secret", to: "private").id], to: "phone")
            }
            #expect(rig.webhooks.bodies(at: "spy") == [])
        }
    }

    @Test func deletingATokenClosesItsStreamOnAnotherNode() async throws {
        try await Rig.run(nodes: 2) { rig in
            let alice = try await rig.user()
            let token = try await alice.createToken(scope: .read)
            let reader = rig.nodes[1].client(token: token.token)
            let stream = try await EventStream(reader)
            let listed: Page<Token> = try await alice.send("GET /api/v1/tokens").decoded()
            #expect(listed.items.map(\.id).contains(token.id) && listed.items.allSatisfy { $0.token == nil })

            try await alice.perform("DELETE /api/v1/tokens/\(token.id)")
            try await Wait.until("the stream ends") { stream.hasEnded }
            try await reader.expectRefusal(401, "GET /api/v1/sync")
            #expect(try await !alice.send("GET /api/v1/tokens").text.contains(token.id))
        }
    }

    private func management(tokenID: String) -> [String] {
        [
            #"POST /api/v1/tokens {"label": "more", "scope": "full"}"#, "DELETE /api/v1/tokens/\(tokenID)",
            #"PATCH /api/v1/topics/alerts {"retentionSeconds": 1}"#, "DELETE /api/v1/topics/alerts",
            #"POST /tcm/delete-topic {"topicName": "alerts"}"#,
        ]
    }
}
