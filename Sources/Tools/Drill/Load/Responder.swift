import TocsinEventLoop
import TocsinHTTP
import TocsinHarness
import TocsinModel

/// A user apart from the load, with one topic and one device, who fires incidents and answers them.
@CoreActor
final class Responder {
    let topic: String
    private let token: String
    private let endpoints: Endpoints
    private let recorder: Recorder

    /// Nil for a scenario that fires no incident.
    init?(
        for scenario: Scenario, accounts: Accounts, receiver: WebhookReceiver, endpoints: Endpoints, recorder: Recorder
    ) async throws {
        guard !scenario.firedKeys.isEmpty else { return nil }
        self.endpoints = endpoints
        self.recorder = recorder
        token = try await accounts.createUser("drill-\(recorder.history.seed)-incidents")
        topic = try await accounts.createTopic("incidents", token: token)
        _ = try await endpoints.atAnyNode(token: token) { try await $0.registerWebhook(receiver.url(of: "on-call")) }
    }

    /// The message's body is the incident's place in the history, since a push can arrive before the reply.
    func fire(_ key: String, at node: Endpoints.Node) async throws {
        recorder.say("Fire \(key) at \(node.name)")
        let index = incidents.count
        recorder.history.incidents.append(History.Incident(key: key, firedAt: recorder.now))
        let draft = MessageDraft(
            title: key, body: "\(index)", key: key, state: .firing, repeatSeconds: History.Incident.interval / 1_000)
        var id: String?
        try await Wait.until("\(node.name) takes the firing of \(key)") {
            id = try await client(node).publish(draft, to: topic, idempotencyKey: "drill-fire-\(index)").incidentId
            return true
        }
        guard let id else { throw ToolError("the firing of \(key) opened no incident") }
        recorder.history.incidents[index].id = id
    }

    /// Answers the key's latest incident. A node that lags may ask for the answer again, and must never refuse it.
    func answer(_ key: String, with kind: History.Incident.Answer.Kind, at node: Endpoints.Node) async throws {
        let index = try index(of: key)
        let (verb, fields): (String, [String: Int]) =
            switch kind {
            case .acknowledge: ("ack", [:])
            case .snooze(let milliseconds): ("snooze", ["seconds": milliseconds / 1_000])
            case .resolve: ("resolve", [:])
            }
        recorder.say("Answer \(key) with \(verb) at \(node.name)")
        let path = "/api/v1/incidents/\(incidents[index].id)/\(verb)"
        let start = recorder.now
        var status = 0
        try await Wait.until("\(node.name) takes the answer to \(key)") {
            status = try await client(node).send("POST", path, json: fields).status
            return status < 500
        }
        guard status == 200 else { throw ToolError("\(node.name) refused the answer to \(key) with \(status)") }
        let span = History.Span(start: start, end: recorder.now)
        recorder.history.incidents[index].answers.append(.init(kind: kind, span: span))
    }

    func received(_ push: WebhookReceiver.Push) {
        guard let index = Int(push.message.body), incidents.indices.contains(index) else { return }
        let time = recorder.time(of: push.arrivedAt)
        recorder.history.incidents[index].pages.append(time)
    }

    /// Returns once the key's latest incident has been pushed once more.
    func awaitPage(of key: String) async throws(ToolError) {
        let index = try index(of: key)
        let before = incidents[index].pages.count
        try await Wait.until("\(key) pages") { incidents[index].pages.count > before }
        recorder.say("\(key) has paged")
    }

    /// Records what every node says of every incident, once they agree or have had the time to.
    func readStates() async {
        try? await Wait.until("all nodes agree on the incidents") {
            for (index, incident) in incidents.enumerated() {
                var states: [String: String] = [:]
                for node in endpoints.nodes {
                    let shown = try? await client(node).send("GET", "/api/v1/incidents/\(incident.id)")
                        .decoded(as: Incident.self)
                    states[node.name] = shown?.state.rawValue ?? "unreadable"
                }
                recorder.history.incidents[index].states = states
            }
            return incidents.allSatisfy { Set($0.states.values).count == 1 }
        }
    }

    private var incidents: [History.Incident] { recorder.history.incidents }

    private func client(_ node: Endpoints.Node) -> APIClient { endpoints.client(node, token: token) }

    private func index(of key: String) throws(ToolError) -> Int {
        guard let index = incidents.lastIndex(where: { $0.key == key }) else { throw ToolError("\(key) has not fired") }
        return index
    }
}
