import Foundation
import TocsinEventLoop
import TocsinHTTP
import TocsinHarness
import TocsinModel

/// A team apart from the load, in which one person hands a shift to another, and whose topic pages whoever is on call.
@CoreActor
final class OnCallTeam {
    let topic: String

    private let path: String
    /// The one who hands off, and the one who takes over.
    private let people: [String]
    private let token: String
    private let endpoints: Endpoints
    private let recorder: Recorder

    /// Nil for a scenario that has no hand-off.
    init?(
        for scenario: Scenario, accounts: Accounts, receiver: WebhookReceiver, endpoints: Endpoints, recorder: Recorder
    ) async throws {
        guard scenario.hasHandOff else { return nil }
        self.endpoints = endpoints
        self.recorder = recorder
        let team = "drill-\(recorder.history.seed)"
        path = "/api/v1/teams/\(team)"
        people = ["\(team)-first", "\(team)-second"]
        try await Self.send("POST", "/api/v1/teams", ["name": team], as: endpoints.operatorToken, to: endpoints)
        var token = ""
        for name in people {
            token = try await accounts.createUser(name)
            try await Self.send(
                "PUT", "\(path)/members/\(name)", ["role": "manager"], as: endpoints.operatorToken, to: endpoints)
            _ = try await endpoints.atAnyNode(token: token) { try await $0.registerWebhook(receiver.url(of: name)) }
        }
        self.token = token
        topic = try await endpoints.atAnyNode(token: token) {
            try await $0.send("POST", "/api/v1/topics", json: ["name": "on-call", "team": team]).decoded(as: Topic.self)
                .id
        }
    }

    /// Makes a daily rotation whose next hand-off is on the first whole second after a delay.
    func planHandOff(after milliseconds: Int) async throws {
        let now = Int64(Date().timeIntervalSince1970 * 1000)
        let time = ((now + Int64(milliseconds)) / 1000 + 1) * 1000
        recorder.history.handOff = History.HandOff(at: recorder.now + Int(time - now))
        recorder.say("Plan a hand-off in \(Figure.time(Int(time - now)))")
        let start = String(Timestamp(milliseconds: time - 86_400_000).description.prefix(19))
        let settings = ScheduleSettings(timeZone: "UTC", layers: [.init(users: people, start: start, every: "1d")])
        try await Self.send("PUT", "\(path)/schedules/primary", settings, as: token, to: endpoints)
        let steps = [0, History.HandOff.secondStepDelay / 1000].map {
            EscalationRule.Step(afterSeconds: $0, users: [], schedules: ["primary"])
        }
        try await Self.send(
            "PATCH", "/api/v1/topics/\(topic)", ["escalation": EscalationRule(steps: steps)], as: token, to: endpoints)
    }

    /// The message's body is the page's place in the history, since a push can arrive before the reply.
    func page(at node: Endpoints.Node) async throws {
        recorder.say("Page whoever is on call, at \(node.name)")
        let index = recorder.history.handOff?.pages.count ?? 0
        let start = recorder.now
        recorder.history.handOff?.pages.append(.init(span: History.Span(start: start, end: start)))
        let draft = MessageDraft(title: "page", body: "\(index)", priority: 4, key: "page-\(index)", state: .firing)
        try await Wait.until("\(node.name) takes the page") {
            try await endpoints.client(node, token: token).publish(
                draft, to: topic, idempotencyKey: "drill-page-\(index)")
            return true
        }
        recorder.history.handOff?.pages[index].span.end = recorder.now
    }

    func awaitHandOff() async {
        let time = (recorder.history.handOff?.at ?? 0) + History.HandOff.clockTolerance
        await CoreActor.loop.sleep(for: .milliseconds(max(0, time - recorder.now) + 1))
        recorder.say("The shift has changed hands")
    }

    /// Returns false for a push that is for none of its people.
    func received(_ push: WebhookReceiver.Push) -> Bool {
        guard let person = people.firstIndex(of: push.device) else { return false }
        let time = recorder.time(of: push.arrivedAt)
        if push.topicID == topic, let index = Int(push.message.body),
            recorder.history.handOff?.pages.indices.contains(index) == true
        {
            recorder.history.handOff?.pages[index].arrivals[person].append(time)
            recorder.say("Page \(index + 1) has reached \(push.device)")
        } else if person == 1, push.message.title.contains("is on call now") {
            recorder.history.handOff?.notices.append(.init(message: push.message.id, at: time))
            recorder.say("\(push.device) has been told of their shift")
        }
        return true
    }

    private static func send(
        _ method: String, _ path: String, _ body: some Encodable, as token: String, to endpoints: Endpoints
    ) async throws {
        try await endpoints.atAnyNode(token: token) { try await $0.send(method, path, json: body).requireSuccess() }
    }
}
