import Foundation
import Testing
import TocsinDrill
import TocsinEventLoop
import TocsinHTTP
import TocsinModel

@CoreActor
struct AlertmanagerTests {
    @Test func aRealAlertReachesAStreamOnAnotherNodeAndAWebhookOnce() async throws {
        try await Rig.run(nodes: 3) { rig in
            let alice = try await rig.user()
            let topic = try await alice.createTopic("alerts")
            let device = try await alice.on(rig.nodes[2]).registerWebhook(rig.webhooks.url(of: "phone"))
            let sender = try await alice.createToken(scope: .publish, topics: ["alerts"])
            let stream = try await EventStream(alice.on(rig.nodes[1]))

            let port = try PortLease()
            let alertmanager = try start(on: port, postingTo: alice.with(token: sender.token), in: rig)
            defer { withExtendedLifetime(port) { alertmanager.send(.kill) } }
            let api = APIClient(url: "http://\(port.address)")
            try await Wait.until("Alertmanager is ready:\n\(alertmanager.output)") {
                try await api.send("GET /-/ready").status == 200
            }

            for (index, end) in ["2100-01-01T00:00:00Z", "2020-01-01T00:01:00Z"].enumerated() {
                let alert = """
                    [{"labels": {"alertname": "DiskFull", "severity": "critical", "instance": "db1"},
                      "annotations": {"summary": "The disk of db1 is full"},
                      "startsAt": "2020-01-01T00:00:00Z", "endsAt": "\(end)"}]
                    """
                try await api.send("POST /api/v2/alerts \(alert)", headers: [("Content-Type", "application/json")])
                    .requireSuccess()
                try await Wait.until("notification \(index + 1) arrives:\n\(alertmanager.output)") {
                    stream.changes.messages.count > index && rig.webhooks.pushes(to: "phone").count > index
                }
            }
            let last = try await alice.publish("last")
            try await stream.waitForMessage(last.id)
            try await rig.webhooks.waitForDelivery(of: [last.id], to: "phone")

            let messages = stream.changes.messages
            try #require(messages.map(\.state) == [.firing, .resolved, nil])
            #expect(messages[0].title.contains("DiskFull"))
            #expect((messages[0].title + messages[0].body).contains("The disk of db1 is full"))
            #expect(messages[0].priority == 5)
            #expect(messages[0].key != nil && messages[0].key == messages[1].key)
            let pushes = rig.webhooks.pushes(to: "phone")
            #expect(pushes.map(\.message) == messages)
            let secret = try #require(device.secret)
            #expect(pushes.allSatisfy { $0.isSigned(with: secret) && $0.topicID == topic.id })
        }
    }

    @Test func aGroupOfThirtyAlertsIsAccepted() async throws {
        try await Rig.run { rig in
            let alice = try await rig.user()
            try await alice.createTopic("alerts")
            let alerts = (1...30).map { number in
                """
                {"status": "firing", "labels": {"alertname": "Down", "instance": "host\(number)"},
                 "annotations": {"description": "\(String(repeating: "no answer ", count: 30))"},
                 "startsAt": "2020-01-01T00:00:00Z", "endsAt": "0001-01-01T00:00:00Z", "fingerprint": "\(number)"}
                """
            }
            try await alice.perform(
                """
                POST /hooks/alertmanager/alerts {"version": "4", "status": "firing", "groupKey": "{}:{}",
                 "groupLabels": {"alertname": "Down"}, "commonLabels": {"alertname": "Down"}, "commonAnnotations": {},
                 "alerts": [\(alerts.joined(separator: ","))]}
                """)
            #expect(try await alice.messages(in: "alerts").map(\.state) == [.firing])
        }
    }

    private func start(on port: PortLease, postingTo client: APIClient, in rig: Rig) throws -> ChildProcess {
        let configuration = """
            route: {receiver: tocsin, group_by: [alertname], group_wait: 0s, group_interval: 1s, repeat_interval: 1h}
            receivers:
              - name: tocsin
                webhook_configs:
                  - url: \(client.url)/hooks/alertmanager/alerts
                    http_config:
                      authorization: {credentials: "\(client.token ?? "")"}
            """
        let arguments = [
            "--config.file=\(try rig.file(holding: configuration.utf8))", "--storage.path=\(rig.newPath())",
            "--web.listen-address=\(port.address)", "--web.external-url=http://\(port.address)",
            "--cluster.listen-address=",
        ]
        return try ChildProcess("prometheus-alertmanager", arguments, logFile: rig.newPath())
    }
}
