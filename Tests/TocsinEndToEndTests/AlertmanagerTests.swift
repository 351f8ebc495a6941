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

            let port = try PortLease()
            let alertmanager = try start(on: port, postingTo: alice.with(token: sender.token), in: rig)
            defer { withExtendedLifetime(port) { alertmanager.send(.kill) } }
            let api = APIClient(url: "http://\(port.address)")
            try await Wait.until("Alertmanager is ready:\n\(alertmanager.output)") {
                try await api.send("GET /-/ready").status == 200
            }

            for (state, end) in [(IncidentState.firing, "2100-01-01T00:00:00Z"), (.resolved, "2020-01-01T00:01:00Z")] {
                let alert = """
                    [{"labels": {"alertname": "DiskFull", "severity": "critical", "instance": "db1"},
                      "annotations": {"summary": "The disk of db1 is full"},
                      "startsAt": "2020-01-01T00:00:00Z", "endsAt": "\(end)"}]
                    """
                try await api.send("POST /api/v2/alerts \(alert)", headers: [("Content-Type", "application/json")])
                    .requireSuccess()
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

    private func start(on port: PortLease, postingTo client: APIClient, in rig: Rig) throws -> ChildProcess {
        let token = client.token ?? ""
        let configuration = """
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
        let arguments = [
            "--config.file=\(try rig.file(holding: configuration.utf8))", "--storage.path=\(rig.newPath())",
            "--web.listen-address=\(port.address)", "--web.external-url=http://\(port.address)",
            "--cluster.listen-address=",
        ]
        return try ChildProcess("prometheus-alertmanager", arguments, logFile: rig.newPath())
    }
}
