import Foundation
import Testing
import TocsinEventLoop
import TocsinHTTP
import TocsinHarness
import TocsinModel

@CoreActor
struct AlertmanagerTests {
    /// Each is a topic, named for the way that Alertmanager reaches it.
    private static let ways = ["hook", "short", "slack"]

    @Test func aRealAlertArrivesOnceByEachWayAndPagesUntilItIsResolved() async throws {
        try await Rig.run(nodes: 3) { rig in
            let alice = try await rig.user()
            var topics: [Topic] = []
            for name in Self.ways {
                let settings = #"{"name": "\#(name)", "paging": {"priority": 5, "repeatSeconds": 5}}"#
                topics.append(try await alice.send("POST /api/v1/topics \(settings)").decoded())
            }
            let device = try await alice.on(rig.nodes[2]).registerWebhook(rig.webhooks.url(of: "phone"))
            let sender = try await alice.createToken(scope: .publish, topics: Self.ways)
            let stream = try await EventStream(alice.on(rig.nodes[1]))
            let pushed = { (topic: Topic) in
                rig.webhooks.pushes(to: "phone").filter { $0.topicID == topic.id }.map(\.message)
            }

            let configuration = Self.configuration(postingByEachWayTo: alice.with(token: sender.token))
            let alertmanager = try await Alertmanager(configuration, in: rig)
            defer { alertmanager.stop() }

            for state in [IncidentState.firing, .resolved] {
                try await alertmanager.post("DiskFull", state, on: "db1")
                try await Wait.until("each topic has pushed that it is \(state):\n\(alertmanager.output)") {
                    topics.allSatisfy { pushed($0).contains { $0.state == state } }
                }
            }
            // Once a later page has been repeated, the alert's next repeat would have been made too.
            for name in Self.ways {
                try await stream.waitForMessage(try await alice.publish(.init(body: "later", priority: 5), to: name).id)
            }
            try await Wait.until("the later pages are repeated") {
                topics.allSatisfy { pushed($0).count { $0.body == "later" } > 1 }
            }

            for topic in topics {
                let messages = stream.changes.messages.filter { $0.topicId == topic.id }
                try #require(messages.map(\.state) == [.firing, .resolved, nil])
                #expect(messages[0].title.contains("DiskFull") && messages[0].url != nil)
                #expect(topic.name == "slack" || messages[0].body.contains("The disk of db1 is full"))
                #expect(messages[0].priority == 5 && messages[0].repeatSeconds == 5)
                #expect(messages[0].key != nil && messages[0].key == messages[1].key)
                #expect(pushed(topic).drop { $0.body != "later" }.allSatisfy { $0.state != .firing })
            }
            let secret = try #require(device.secret)
            #expect(rig.webhooks.pushes(to: "phone").allSatisfy { $0.isSigned(with: secret) })
            #expect(!alertmanager.output.contains("Notify for alerts failed"))
        }
    }

    @Test func aGroupsIncidentFollowsItsAlerts() async throws {
        try await Rig.run { rig in
            let alice = try await rig.user()
            _ = try await alice.createTopic("alerts")
            _ = try await alice.registerWebhook(rig.webhooks.url(of: "phone"))
            let europe = try await Alertmanager(Self.configuration(truncatingManyFor: alice), in: rig)
            defer { europe.stop() }
            let america = try await Alertmanager(Self.configuration(truncatingManyFor: alice), in: rig)
            defer { america.stop() }

            /// Waits for a message with this text, and returns its incident.
            @CoreActor func incident(after text: String) async throws -> Incident {
                var id: String?
                try await Wait.until("a message says \(text):\n\(europe.output.suffix(2000))") {
                    id = try await alice.messages(in: "alerts").first { $0.body.contains(text) }?.incidentId
                    return id != nil
                }
                return try await alice.send("GET /api/v1/incidents/\(id ?? "")").decoded()
            }

            try await europe.post("Down", .firing, on: "eu-1")
            try await america.post("Down", .firing, on: "us-1")
            try await europe.post("Disk", .firing, on: "db1", "db2")
            try await europe.post("Mixed", .firing, on: "web1")
            try await europe.post("Mixed", .firing, on: "web2", severity: "warning")
            try await europe.post("Many", .firing, on: "a", "b", "c")

            // One cluster's recovery leaves the other's page alone.
            let down = try await incident(after: "eu-1")
            #expect(try await incident(after: "us-1").id == down.id)
            // Alertmanager resolves only what it knows that it has announced.
            try await Wait.until("the firing is announced") { america.output.contains("Notify success") }
            try await america.post("Down", .resolved, on: "us-1")
            try await Wait.until("the recovery has come") {
                try await alice.messages(in: "alerts").contains { $0.title.hasSuffix("(1 still firing)") }
            }
            #expect(try await incident(after: "eu-1").nextPageAt != nil)

            // An answer covers a recovery, and not a new host.
            _ = try await incident(after: "db1")
            try await alice.perform("POST /api/v1/incidents/\(try await incident(after: "db2").id)/ack")
            try await europe.post("Disk", .resolved, on: "db1")
            #expect(try await incident(after: "Resolved: The disk of db1").state == .acknowledged)
            try await europe.post("Disk", .firing, on: "db3")
            #expect(try await incident(after: "db3").state == .open)

            // What is left of a group decides whether it repeats.
            _ = try await incident(after: "web2")
            #expect(try await incident(after: "web1").nextPageAt != nil)
            try await europe.post("Mixed", .resolved, on: "web1")
            let mixed = try await incident(after: "Resolved: The disk of web1")
            #expect(mixed.state == .open && mixed.priority == 4 && mixed.nextPageAt == nil)

            // The alert that was left out still fires.
            _ = try await incident(after: "and 1 more")
            try await europe.post("Many", .resolved, on: "a", "b")
            #expect(try await incident(after: "Resolved: The disk of b ").nextPageAt != nil)
            let titles = try await alice.messages(in: "alerts").map(\.title)
            #expect(!titles.contains { $0.hasPrefix("[RESOLVED] Many") })
        }
    }

    private static func configuration(truncatingManyFor client: APIClient) -> String {
        let hook =
            "url: \"\(client.url)/hooks/alertmanager/alerts\", "
            + "http_config: {authorization: {credentials: \"\(client.token ?? "")\"}}"
        return """
            route:
              receiver: whole
              group_by: [alertname]
              group_wait: 0s
              group_interval: 1s
              routes: [{receiver: truncated, matchers: [alertname=Many]}]
            receivers:
              - {name: whole, webhook_configs: [{\(hook)}]}
              - {name: truncated, webhook_configs: [{\(hook), max_alerts: 2}]}
            """
    }

    private static func configuration(postingByEachWayTo client: APIClient) -> String {
        let token = client.token ?? ""
        return """
            route: {receiver: tocsin, group_by: [alertname], group_wait: 0s, group_interval: 1s, repeat_interval: 1h}
            receivers:
              - name: tocsin
                webhook_configs:
                  - url: \(client.url)/hooks/alertmanager/hook
                    http_config:
                      authorization: {credentials: "\(token)"}
                  - url: \(client.url)/short
                    http_config:
                      basic_auth: {username: alertmanager, password: "\(token)"}
                slack_configs:
                  - api_url: \(client.url)/hooks/slack/slack?token=\(token)
                    send_resolved: true
            """

    }
}
