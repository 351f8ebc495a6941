import Testing
import TocsinEventLoop
import TocsinHTTP
import TocsinHarness
import TocsinModel

@CoreActor
struct StormTests {
    @Test func aLargeGroupATracebackAndAHundredPublishesAtOnceAreAllAccepted() async throws {
        try await Rig.run { rig in
            let alice = try await rig.user()
            try await alice.createTopic("alerts")
            let group = Self.group(of: 30)
            try #require(group.utf8.count > 14_000)
            try await alice.perform("POST /hooks/alertmanager/alerts \(group)")
            let traceback = (1...150).map { "File \"/srv/job.py\", line \($0), in step_\($0)" }.joined(separator: "\n")
            try #require(traceback.utf8.count > 6_000)
            try await alice.perform("POST /alerts \(traceback)")
            let burst = (1...100).map { number in Task { try await alice.perform("POST /alerts \(number)") } }
            for publish in burst { try await publish.value }

            let bodies = try await alice.bodies()
            try #require(bodies.count == 102)
            #expect((1...30).allSatisfy { bodies[0].contains("instance=host\($0).") } && bodies[1] == traceback)
        }
    }

    @Test func aStormFromOneTokenBlocksNoOtherTokenNoReadAndNoAcknowledgement() async throws {
        try await Rig.run(arguments: ["--rate-limit", "1"]) { rig in
            let stormy = try await rig.user()
            try await stormy.createTopic("alerts")
            let calm = stormy.with(token: try await stormy.createToken(scope: .publish).token)
            var statuses: [String: Set<Int>] = [:]
            let paths = ["/hooks/alertmanager/alerts", "/alerts"]
            let storm = (0..<16).map { number in
                Task {
                    while !Task.isCancelled {
                        let reply = try await stormy.send("POST \(paths[number % 2]) \(Self.group(of: 1))")
                        statuses[paths[number % 2], default: []].insert(reply.status)
                    }
                }
            }
            defer { for sender in storm { sender.cancel() } }
            try await Wait.until("the storm is being shed: \(statuses)") {
                paths.allSatisfy { statuses[$0]?.contains(503) == true }
            }

            let message = try await calm.publish("through")
            #expect(try await stormy.sync().changes.messages.contains(message))
            try await stormy.perform("PUT /api/v1/topics/alerts/messages/\(message.id)/read")
            try await stormy.perform("PUT /api/v1/topics/alerts/messages/\(message.id)/ack")
            for sender in storm { sender.cancel() }
            for sender in storm { try await sender.value }
            // Alertmanager would drop its alert on a 429.
            #expect(Set(statuses.values.joined()) == [200, 503])
        }
    }

    private static func group(of count: Int) -> String {
        let alerts = (1...count).map { number in
            """
            {"status": "firing", "labels": {"alertname": "Down", "instance": "host\(number).test"},
             "annotations": {"description": "\(String(repeating: "no answer ", count: 30))"},
             "startsAt": "2020-01-01T00:00:00Z", "endsAt": "0001-01-01T00:00:00Z", "fingerprint": "\(number)"}
            """
        }
        return """
            {"version": "4", "status": "firing", "groupKey": "{}:{}", "groupLabels": {"alertname": "Down"},
             "alerts": [\(alerts.joined(separator: ","))]}
            """
    }
}
