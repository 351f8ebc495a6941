import Testing
import TocsinEventLoop
import TocsinHTTP
import TocsinHarness
import TocsinModel

@CoreActor
struct QuotaTests {
    @Test func aQuotaHoldsInEveryDialectAtANodeThatIsNoReplica() async throws {
        try await Rig.run(nodes: 2, arguments: ["--replicas", "1"]) { rig in
            let user = try await rig.user()
            let topic = try await user.createTopic("alerts")
            let alice = user.on(try #require(try await rig.split(byTopic: topic.id).others.first))
            let shell = Shell(operatorOf: rig)
            try await shell.run("tocsin user quota alice 0.25KiB")
            try await Wait.until("the replica knows the quota") {
                try await alice.send("POST /alerts ordinary").status == 403
            }
            let sender = try await Shell(rig, user: user).run("tocsin token create --topic alerts 2>/dev/null")
            let requests = [
                #"POST /api/v1/topics/alerts/messages {"body": "a"}"#, "POST /alerts a", "POST /write m v=1",
                #"POST /hooks/slack/alerts {"text": "a"}"#,
            ]
            var replies: [OutgoingResponse] = []
            for request in requests { replies.append(try await alice.send(request)) }
            let gotify = alice.with(token: sender.filter { !$0.isWhitespace })
            replies.append(try await gotify.send(#"POST /message {"message": "a"}"#))
            for reply in replies {
                let detail = reply.headers["Tocsin-Detail"] ?? reply.text
                #expect(reply.status == 403 && detail.contains("storage quota of 256 bytes"))
            }
            #expect(replies[3].text == "quota_exceeded")
            try await alice.publish(MessageDraft(body: "down", priority: 5), to: "alerts")

            let own = try await Shell(rig, user: user).json("tocsin user storage --mine", as: StorageUse.self)
            #expect(own.map(\.userName) == ["alice"])
            try await Wait.until("the operator sees who keeps the most") {
                try await shell.run("tocsin user storage").contains("alice")
            }
            try await shell.run("tocsin user quota alice default")
            try await Wait.until("the default is back") { try await alice.send("POST /alerts ordinary").status == 200 }
            try await shell.expectFailures(
                2, ["tocsin user quota alice 500": "500MiB", "tocsin user quota alice -5": "500MiB"])
        }
    }

    @Test func oneReplicasShortDiskStopsMetricsAtTheOthersUntilItHasRoom() async throws {
        try await Rig.run(nodes: 2) { rig in
            let alice = try await rig.user().on(rig.nodes[0])
            let short = rig.nodes[1]
            let arguments = short.arguments
            try await short.stop()
            short.arguments += ["--min-free-mb", "1000000000"]
            try await short.start()
            try await Wait.until("metrics are refused") {
                try await alice.send("POST /write m v=1").text.contains("A disk is nearly full")
            }
            try await alice.publish(
                MessageDraft(body: "a small user goes on", priority: 3), to: alice.createTopic("t").id)

            try await short.stop()
            short.arguments = arguments
            try await short.start()
            try await rig.cluster.waitUntilSettled()
            try await Wait.until("metrics are taken") { try await alice.send("POST /write m v=1").status == 204 }
        }
    }
}
