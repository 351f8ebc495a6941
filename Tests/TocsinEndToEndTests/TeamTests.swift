import Testing
import TocsinEventLoop
import TocsinHTTP
import TocsinHarness
import TocsinModel

@CoreActor
struct TeamTests {
    @Test func aTopicIsGivenToATeamAndOutlivesItsMaker() async throws {
        try await Rig.run { rig in
            let alice = try await rig.user()
            let bob = try await rig.user("bob")
            let admin = Shell(operatorOf: rig)
            let topic = try await alice.createTopic("alerts")
            let sender = alice.with(token: try await alice.createToken(scope: .publish, topics: ["alerts"]).token)
            try await alice.share(with: "bob")
            try await admin.run("tocsin team create ops && tocsin team add ops bob --role manager")

            #expect(try await admin.run("tocsin user disable alice").contains("tocsin team adopt TEAM \(topic.id)"))
            #expect(try await admin.run("! tocsin user delete alice 2>&1").contains("insist with --force"))
            try await admin.run("tocsin team adopt ops \(topic.id) && tocsin user delete alice")

            try await sender.perform("POST /alerts ntfy")
            try await sender.perform("POST /message?message=gotify")
            try await bob.perform(#"POST /hooks/slack/ops:alerts {"text": "slack"}"#)
            try await bob.perform(#"POST /tcm/create-message {"topicName": "alerts", "body": "tcm"}"#)
            try await Shell(rig, user: bob).run("tocsin publish ops:alerts command")
            #expect(try await bob.topics().map(\.qualifiedName) == ["ops:alerts"])
            #expect(try await Set(bob.bodies()).isSuperset(of: ["ntfy", "gotify", "slack", "tcm", "command"]))
            #expect(try await sender.send("GET /api/v1/me").decoded(as: Person.self).name == "ops")

            let own = Shell(rig, user: bob)
            #expect(try await own.json("tocsin token list --team ops", as: Token.self).map(\.topics) == [[topic.id]])
            #expect(try await own.run("tocsin messages ops:alerts").contains("gotify"))
            try await own.run("tocsin team leave ops")
            #expect(try await own.json("tocsin team", as: Team.self) == [])
            #expect(try await admin.run("! tocsin team delete ops 2>&1").contains("insist with --force"))
            try await admin.run("tocsin team delete ops --force")
            try await sender.expectRefusal(401, "POST /alerts late")
        }
    }
}
