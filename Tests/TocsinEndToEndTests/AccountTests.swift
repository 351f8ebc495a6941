import Foundation
import Testing
import TocsinEventLoop
import TocsinHTTP
import TocsinHarness
import TocsinModel

@CoreActor
struct AccountTests {
    private let password = "correct horse battery"

    @Test func onlyTheOperatorManagesUsers() async throws {
        try await Rig.run { rig in
            let alice = try await rig.user()
            let requests = [
                #"POST /api/v1/users {"name": "mallory"}"#, "GET /api/v1/users", "POST /api/v1/users/alice/tokens {}",
                #"PATCH /api/v1/users/alice {"disabled": true}"#, "DELETE /api/v1/users/alice", "GET /api/v1/cluster",
                "GET /api/v1/cluster/topics/\(try await alice.createTopic("alerts").id)",
            ]
            try await alice.expectRefusal(403, requests)
            try await alice.with(token: nil).expectRefusal(401, requests)
            let users: Page<User> = try await rig.admin.send("GET /api/v1/users").decoded()
            #expect(users.items.map(\.name) == ["alice"])
        }
    }

    @Test func aSignInOnOneNodeWorksOnAnotherWhateverTheNamesCase() async throws {
        try await Rig.run(nodes: 2) { rig in
            try await rig.admin.createUser("Zoë", password: password)
            let token = try await rig.nodes[1].client().logIn(" ZOE\u{308} ", password: password)
            #expect(try await rig.nodes[0].client(token: token).topics() == [])
        }
    }

    @Test func aWrongPasswordAndAnUnknownNameGetTheSameAnswer() async throws {
        try await Rig.run { rig in
            let anonymous = try await rig.user(password: password).with(token: nil)
            try await rig.admin.createUser("passwordless")
            var problems: [Problem?] = []
            for name in ["alice", "nobody", "passwordless"] {
                problems.append(
                    await #expect(throws: Problem.self) { try await anonymous.logIn(name, password: "wrong") })
            }
            #expect(problems[0]?.status == 401 && problems.allSatisfy { $0 == problems[0] })
        }
    }

    @Test func onlyFailedSignInsAreThrottled() async throws {
        try await Rig.run { rig in
            let alice = try await rig.user(password: password)
            let anonymous = alice.with(token: nil)
            for _ in 0..<12 { _ = try await anonymous.logIn("alice", password: password) }

            var reply = OutgoingResponse(status: 401)
            for _ in 0..<50 where reply.status == 401 {
                reply = try await anonymous.send(#"POST /api/v1/login {"name": "alice", "password": "wrong"}"#)
            }
            #expect(reply.problem?.status == 429)
            #expect(reply.headers["Retry-After"] != nil)
            #expect(try await alice.topics() == [])
        }
    }

    @Test func everyFormOfAuthorizationIsUnderstood() async throws {
        try await Rig.run { rig in
            let alice = try await rig.user(password: password)
            let token = try #require(alice.token)
            func basic(_ text: String) -> String { "Basic " + Data(text.utf8).base64EncodedString() }
            let forms = [
                "Token \(token)": 200, "bearer \(token)": 200, basic(":\(token)"): 200, basic("any:\(token)"): 200,
                basic("alice:\(password)"): 200, basic("alice:wrong"): 401, "Bearer \(token)x": 401, "Basic ???": 401,
                "Bearer": 401,
            ]
            for (form, status) in forms {
                let reply = try await alice.with(token: nil).send(
                    "GET /api/v1/topics", headers: [("Authorization", form)])
                #expect(reply.status == status, "\(form)")
            }
        }
    }

    @Test func loggingOutEndsThatTokenItsStreamsAndItsPushesOnEveryNode() async throws {
        try await Rig.run(nodes: 2) { rig in
            let alice = try await rig.user(password: password)
            try await alice.createTopic("alerts")
            let phone = alice.with(token: try await alice.with(token: nil).logIn("alice", password: password))
            try await phone.registerWebhook(rig.webhooks.url(of: "phone"))
            try await alice.registerWebhook(rig.webhooks.url(of: "desk"))
            let stream = try await EventStream(phone.on(rig.nodes[1]))
            try await rig.webhooks.waitForDelivery(of: [alice.publish("before").id], to: "phone")

            try await phone.perform("POST /api/v1/logout")
            try await Wait.until("the stream ends") { stream.hasEnded }
            for node in rig.nodes { try await phone.on(node).expectRefusal(401, "GET /api/v1/topics") }
            for body in ["after", "last"] {
                try await rig.webhooks.waitForDelivery(of: [alice.publish(body).id], to: "desk")
            }
            #expect(rig.webhooks.bodies(at: "phone") == ["before"])
        }
    }

    @Test func aDisabledUserIsShutOutUntilEnabledAgain() async throws {
        try await Rig.run { rig in
            let alice = try await rig.user(password: password)
            let anonymous = alice.with(token: nil)
            try await alice.createTopic("alerts")
            let stream = try await EventStream(alice)

            try await rig.admin.perform(#"PATCH /api/v1/users/alice {"disabled": true}"#)
            try await Wait.until("the stream ends") { stream.hasEnded }
            #expect([401, 403].contains(try await alice.send("GET /api/v1/topics").status))
            await #expect(throws: Problem.self) { try await anonymous.logIn("alice", password: password) }

            try await rig.admin.perform(#"PATCH /api/v1/users/alice {"disabled": false}"#)
            let token = try await anonymous.logIn("alice", password: password)
            #expect(try await alice.with(token: token).topics().map(\.name) == ["alerts"])
        }
    }

    @Test func aResetPasswordReplacesTheOldOneEvenWhereItWasCached() async throws {
        try await Rig.run { rig in
            let anonymous = try await rig.user(password: password).with(token: nil)
            let basic = [("Authorization", "Basic " + Data("alice:\(password)".utf8).base64EncodedString())]
            #expect(try await anonymous.send("GET /api/v1/topics", headers: basic).status == 200)

            try await rig.admin.perform(#"PATCH /api/v1/users/alice {"password": "a new long password"}"#)
            #expect(try await anonymous.send("GET /api/v1/topics", headers: basic).status == 401)
            await #expect(throws: Problem.self) { try await anonymous.logIn("alice", password: password) }
            _ = try await anonymous.logIn("alice", password: "a new long password")
        }
    }

    @Test func aDeletedUsersNameStartsAfresh() async throws {
        try await Rig.run { rig in
            let old = try await rig.user(password: password)
            let topic = try await old.createTopic("alerts")
            try await old.registerWebhook(rig.webhooks.url(of: "phone"))
            try await rig.admin.perform("DELETE /api/v1/users/\(topic.owner)")

            let new = try await rig.user()
            try await old.expectRefusal(401, "GET /api/v1/topics")
            await #expect(throws: Problem.self) { try await new.with(token: nil).logIn("alice", password: password) }
            #expect(try await new.sync().changes == [])
            #expect(try await new.devices() == [])
            try await new.expectRefusal(404, "GET /api/v1/topics/\(topic.id)")
        }
    }
}
