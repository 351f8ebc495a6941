import Testing
import TocsinEventLoop
import TocsinHTTP
import TocsinHarness
import TocsinModel

@CoreActor
struct TokenLifetimeTests {
    @Test func anExpiredTokenIsRefusedAndItsStreamEndsButNotItsDevice() async throws {
        try await Rig.run(nodes: 2) { rig in
            let alice = try await rig.user()
            try await alice.createTopic("alerts")
            let lasting = try await EventStream(alice.on(rig.nodes[1]))
            let (token, stream) = try await briefly { seconds in
                let token: Token = try await alice.send(#"POST /api/v1/tokens {"expiresInSeconds": \#(seconds)}"#)
                    .decoded()
                let brief = rig.nodes[1].client(token: token.token)
                try await brief.registerWebhook(rig.webhooks.url(of: "pager"))
                #expect(try await brief.createToken(scope: .read).expiresAt == token.expiresAt)
                return (token, try await EventStream(brief))
            }
            try await Wait.until("the stream ends") { stream.hasEnded }
            #expect(try await rig.nodes[1].client(token: token.token).refusal()?.code == "token_expired")
            #expect(try await !alice.on(rig.nodes[1]).send("GET /api/v1/tokens").text.contains(token.id))

            let message = try await alice.publish("disk full")
            try await lasting.waitForMessage(message.id)
            try await rig.webhooks.waitForDelivery(of: [message.id], to: "pager")
            try await alice.expectRefusal(
                400,
                ["0", "-1", "1.5", "\"60\"", "\(Int64.max)"].map {
                    #"POST /api/v1/tokens {"expiresInSeconds": \#($0)}"#
                })
        }
    }

    @Test func theOperatorListsAndRevokesTokens() async throws {
        try await Rig.run { rig in
            let (alice, bob) = (try await rig.user(), try await rig.user("bob"))
            let token = try await alice.createToken(scope: .publish)
            let listed: Page<Token> = try await rig.admin.send("GET /api/v1/users/Alice/tokens").decoded()
            #expect(listed.items.count == 2 && listed.items.contains { $0.id == token.id })
            #expect(listed.items.allSatisfy { $0.token == nil && $0.expiresAt == nil })
            let revocation = "DELETE /api/v1/users/alice/tokens/\(token.id)"
            try await bob.expectRefusal(403, "GET /api/v1/users/alice/tokens", revocation)
            try await rig.admin.expectRefusal(404, "DELETE /api/v1/users/bob/tokens/\(token.id)")

            let sender = alice.with(token: token.token)
            #expect(try await sender.me() == rig.admin.user(called: "alice"))
            #expect(try await sender.send("GET /api/v1/me").text.contains(#""scope":"publish""#))
            try await rig.admin.perform(revocation)
            try await sender.expectRefusal(401, "GET /api/v1/me")
            #expect(try await alice.me().name == "alice")
        }
    }
}

/// Runs `body` with a credential's lifetime in seconds, and again with a longer one if the machine was too slow.
@CoreActor
func briefly<Value>(_ body: @CoreActor (_ seconds: Int) async throws -> Value) async throws -> Value {
    for seconds in [2, 8] {
        do {
            return try await body(seconds)
        } catch let problem as Problem where problem.code == "token_expired" {
            continue
        }
    }
    return try await body(30)
}
