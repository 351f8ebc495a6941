import Foundation
import Testing
import TocsinEventLoop
import TocsinHTTP
import TocsinHarness
import TocsinModel

@CoreActor
struct SenderTests {
    private struct GotifyReply: Decodable {
        let id: UInt32
        let appid: UInt32
        let title: String
        let message: String
        let priority: Int
        let date: Timestamp
    }

    private struct GotifyError: Decodable {
        let error: String
        let errorCode: Int
        let errorDescription: String
    }

    private static let apprise = Rig.path(".build/python/bin/apprise")

    @Test func theRealAppriseSendsInEachOfItsWays() async throws {
        try await Rig.run(nodes: 3) { rig in
            let (alice, token) = try await userAndToken(rig)
            let hosts = rig.nodes.map { alice.on($0).url.dropFirst("http://".count) }
            let sends = [
                ("failure", "json://:\(token)@\(hosts[0])/hooks/apprise/alerts"),
                ("failure", "json://apprise:\(token)@\(hosts[0])/alerts"),
                ("success", "json://apprise:\(token)@\(hosts[1])/alerts"),
                ("info", "gotify://\(hosts[2])/\(token)?priority=high"),
                ("info", "ntfy://\(token)@\(hosts[1])/alerts?mode=private&auth=token&priority=low"),
            ]
            for (type, url) in sends {
                let arguments = ["-vv", "-n", type, "-t", "Börse ⚠", "-b", "P&L = -5% + 12 €\nagain", url]
                let environment = ["HOME": rig.newPath(), "LC_ALL": "C.UTF-8"]
                let (exit, output) = try await rig.execute(Self.apprise, arguments, environment: environment)
                #expect(exit == .code(0), "\(output)")
            }
            try await Wait.until("the first node has them all") { try await alice.bodies().count >= sends.count - 1 }
            let messages = try await alice.messages(in: "alerts")
            #expect(messages.allSatisfy { $0.title == "Börse ⚠" && $0.body == "P&L = -5% + 12 €\nagain" })
            try #require(messages.map(\.priority) == [5, 3, 4, 2])
            #expect(messages.map(\.state) == [.firing, .resolved, nil, nil])
            #expect(messages[0].key != nil && messages[0].key == messages[1].key)
        }
    }

    @Test func gotifySendersAreUnderstoodAndRefusedInTheirOwnShape() async throws {
        try await Rig.run { rig in
            let (alice, token) = try await userAndToken(rig)
            let (nobody, sender) = (alice.with(token: nil), alice.with(token: token))
            let replies: [GotifyReply] = [
                try await nobody.send(#"POST /message?token=\#(token) {"message": "json", "priority": 10}"#).decoded(),
                try await nobody.send("POST //message title=T&message=a+form", headers: [("X-Gotify-Key", token)])
                    .decoded(),
                try await sender.send("POST /message?message=query&priority=0").decoded(),
                try JSON.decode(
                    GotifyReply.self,
                    from: Array(
                        try await rig.curl(sender, "/message", ["-F", "message=é\n2", "-F", "priority=8"]).utf8)),
            ]
            #expect(replies.map(\.title) == ["alerts", "T", "alerts", "alerts"])
            #expect(replies.map(\.priority) == [10, 5, 0, 8])
            #expect(Set(replies.map(\.id)).count == 4 && Set(replies.map(\.appid)).count == 1)
            let messages = try await alice.messages(in: "alerts")
            #expect(messages.map(\.body) == ["json", "a form", "query", "é\n2"])
            #expect(messages.map(\.priority) == [5, 3, 1, 4] && messages.map(\.createdAt) == replies.map(\.date))

            let refusals = [
                (nobody, "message=x", 401, "Unauthorized"),
                (alice.with(token: "wrong"), "message=x", 401, "Unauthorized"),
                (alice, "message=x", 403, "Forbidden"), (sender, "{}", 400, "Bad Request"),
                (sender, "{message", 400, "Bad Request"),
            ]
            for (client, body, status, phrase) in refusals {
                let reply = try await client.send("POST /message \(body)")
                let error = try JSON.decode(GotifyError.self, from: reply.body)
                #expect(reply.status == status && error.errorCode == status && error.error == phrase)
                #expect(!error.errorDescription.isEmpty)
            }
        }
    }

    @Test func slackSendersCarryAPublishTokenInTheURLAndGetSlacksWords() async throws {
        try await Rig.run { rig in
            let (alice, token) = try await userAndToken(rig)
            let text = #"{"text": "deployed", "channel": "other"}"#
            let cases = [
                ("alerts?token=\(token) \(text)", 200, "ok"), ("alerts?token=\(token) \(text)", 200, "ok"),
                ("alerts?token=\(token)&priority=max payload=%7B%22text%22%3A%22a+form%22%7D", 200, "ok"),
                ("alerts \(text)", 401, "invalid_token"), ("other?token=\(token) \(text)", 404, "channel_not_found"),
                ("alerts?token=\(alice.token ?? "") \(text)", 403, "action_prohibited"),
                ("alerts?token=\(token) {}", 400, "no_text"), ("alerts?token=\(token) text", 400, "invalid_payload"),
            ]
            for (rest, status, word) in cases {
                let reply = try await alice.with(token: nil).send("POST /hooks/slack/\(rest)")
                #expect(reply.status == status && reply.text == word)
                #expect((reply.headers["Tocsin-Detail"] == nil) == (status == 200))
            }
            let messages = try await alice.messages(in: "alerts")
            #expect(messages.map(\.body) == ["deployed", "a form"] && messages.map(\.priority) == [3, 5])
        }
    }

    @Test func grafanasNoticeIsOneMessageByEitherMethodAndOnTheShortRoute() async throws {
        try await Rig.run { rig in
            let alice = try await rig.user()
            let notice = """
                {"version": "1", "orgId": 1, "state": "alerting", "status": "firing", "groupKey": "g", "title": "Slow",
                 "message": "p95 is 3 s", "alerts": [{"status": "firing", "labels": {"severity": "warning"}}]}
                """
            for route in ["POST /hooks/grafana/alerts", "PUT /hooks/grafana/alerts", "POST /alerts"] {
                try await alice.perform("\(route) \(notice)")
            }
            try await alice.perform(#"POST /alerts {"groupKey": "mine", "version": "1.0"}"#)
            #expect(try await alice.bodies() == ["p95 is 3 s", #"{"groupKey": "mine", "version": "1.0"}"#])
            for hook in ["grafana", "alertmanager", "apprise"] {
                try await alice.expectRefusal(400, ["{}", "[1]", "text"].map { "POST /hooks/\(hook)/alerts \($0)" })
            }
        }
    }

    private func userAndToken(_ rig: Rig) async throws -> (APIClient, String) {
        let alice = try await rig.user()
        try await alice.createTopic("alerts")
        return (alice, try #require(try await alice.createToken(scope: .publish, topics: ["alerts"]).token))
    }
}
