import Testing
import TocsinAccounts
import TocsinDelivery
import TocsinEventLoop
import TocsinInMemory
import TocsinModel
import TocsinPaging
import TocsinRecords

@testable import TocsinAPI

/// What monitors' notices do to incidents, in a topic with no settings.
@CoreActor
struct HookIncidentTests {
    private let node: LoneNode
    private let ann: Caller

    init() async throws {
        node = try await LoneNode()
        ann = try await node.user("ann")
    }

    @Test func aCriticalAlertRepeatsEveryFiveMinutesAndAWarningDoesNot() async throws {
        try await post(notice(alert("a", "firing")))
        try await post(notice(alert("b", "firing", severity: "warning"), key: "other"))
        await node.advance(seconds: 610, step: .seconds(1))
        #expect(node.alerts(to: "ann").map(\.message.priority) == [5, 4, 5, 5])
    }

    @Test func aPriorityInTheURLIsThatOfTheAlertsToo() async throws {
        let raised = try await post(notice(alert("a", "firing", severity: "info")), priority: 5)
        #expect(try await incident(of: raised).priority == 5)
        let lowered = try await post(notice(alert("b", "firing"), key: "other"), priority: 3)
        #expect(try await incident(of: lowered).nextPageAt == nil)
    }

    @Test func anAnswerCoversRemindersAndRecoveriesButNotAHigherPriority() async throws {
        let both = try notice(alert("a", "firing", severity: "warning"), alert("b", "firing", severity: "warning"))
        let first = try await post(both)
        _ = try await node.acknowledgements.acknowledge(first.id, in: "alerts", by: ann, copies: CopyCount())
        await node.advance(seconds: 600, step: .seconds(10))
        #expect(try await post(both).id != first.id)
        try await post(notice(alert("a", "resolved"), alert("b", "firing", severity: "warning")))
        #expect(node.alerts(to: "ann").count == 1)

        try await post(notice(alert("b", "firing")))
        #expect(node.alerts(to: "ann").count == 2)
    }

    @Test func alertsThatWereLeftOutKeepTheIncidentOpenUntilTheyAreResolved() async throws {
        let first = try await post(notice(alert("a", "firing"), truncated: 1))
        let partial = try await post(notice(alert("a", "resolved"), status: "resolved", truncated: 1))
        #expect(partial.state == .firing && partial.title.hasPrefix("[FIRING]"))
        #expect(try await incident(of: first).nextPageAt != nil)
        try await post(notice(alert("b", "resolved"), status: "resolved"))
        #expect(try await incident(of: first).state == .resolved)
    }

    @Test func aFiringThatArrivesAfterItsResolutionPagesNobodyAndALaterOneDoes() async throws {
        let first = try await post(notice(alert("a", "firing")))
        try await post(notice(alert("a", "resolved")))
        #expect(try await post(notice(alert("a", "firing"))).id == first.id)
        #expect(try await post(notice(alert("a", "firing", severity: "warning"))).incidentId == nil)
        #expect(try await incident(of: first).state == .resolved)
        #expect(node.alerts(to: "ann").count == 2)
        let again = try await post(notice(alert("a", "firing", startMinute: 40)))
        #expect(try await incident(of: again).state == .open)
    }

    @Test func aResolutionEndsWhatBeganBeforeItsEndAndNothingLater() async throws {
        let early = try await post(notice(alert("a", "firing", startMinute: 11)))
        try await post(notice(alert("a", "resolved")))
        #expect(try await incident(of: early).state == .resolved)
        let late = try await post(notice(alert("a", "firing", startMinute: 40)))
        try await post(notice(alert("a", "resolved")))
        #expect(try await incident(of: late).state == .open)
    }

    @Test func aCloudWatchAlarmFollowsTheTimesOfItsChangesAndOutlastsALackOfData() async throws {
        try await post(alarm("OK", minute: 20))
        #expect(try await post(alarm("ALARM", minute: 10)).incidentId == nil)
        let firing = try await post(alarm("ALARM", minute: 30))
        try await post(alarm("OK", minute: 25))
        try await post(alarm("INSUFFICIENT_DATA", minute: 35))
        let open = try await incident(of: firing)
        #expect(open.state == .open && open.priority == 4)
        try await post(alarm("OK", minute: 40))
        #expect(try await incident(of: firing).state == .resolved)
    }

    @Test func aSlackAlertThatFiresAgainIsNoRetryHoweverManyMessagesLieBetween() async throws {
        func slack(_ text: String) throws -> SlackMessage { try decode(#"{"text": "\#(text)"}"#) }
        let first = try await post(slack("[FIRING:1] db1"), priority: 5)
        try await post(slack("[RESOLVED] db1"))
        #expect(try await incident(of: first).state == .resolved)
        for number in 0..<200 { try await node.publish(MessageDraft(body: "\(number)"), to: "alerts", as: ann) }
        let second = try await post(slack("[FIRING:1] db1"), priority: 5)
        #expect(try await incident(of: second).nextPageAt != nil)
        #expect(node.alerts(to: "ann").contains { $0.message.id == second.id } && second.id != first.id)
        #expect(try await post(slack("[FIRING:1] db1"), priority: 5).id == second.id)
    }

    @discardableResult
    private func post(_ payload: some HookPayload, priority: Int? = nil) async throws -> Message {
        let (draft, group) = try payload.notice(priority: priority)
        let publication = try await node.publisher.publish(
            draft, group: group, to: "alerts", createsTopic: true, from: ann, repeatKey: payload.repeatKey,
            copies: CopyCount())
        await node.advance(seconds: 1)
        return try JSON.decode(Message.self, from: publication.json)
    }

    private func incident(of message: Message) async throws -> Incident {
        try await node.incidents.incident(try #require(message.incidentId), for: ann)
    }

    private func decode<Payload: Decodable>(_ json: String) throws -> Payload {
        try JSON.decodeLeniently(Payload.self, from: Array(json.utf8))
    }

    private func alert(_ host: String, _ status: String, severity: String = "critical", startMinute: Int = 10) -> String
    {
        """
        {"status": "\(status)", "fingerprint": "\(host)", "labels": {"instance": "\(host)", "severity": "\(severity)"},
         "startsAt": "2020-01-01T00:\(startMinute):00Z", "endsAt": "2020-01-01T00:30:00Z"}
        """
    }

    private func notice(_ alerts: String..., key: String = "g", status: String = "", truncated: Int = 0) throws
        -> AlertmanagerGroup
    {
        let json = """
            {"groupKey": "\(key)", "status": "\(status)", "truncatedAlerts": \(truncated),
             "alerts": [\(alerts.joined(separator: ","))]}
            """
        return AlertmanagerGroup(try JSON.parse(Array(json.utf8)))
    }

    private func alarm(_ state: String, minute: Int) throws -> SNSEnvelope {
        let change =
            #"{"AlarmName": "Disk", "NewStateValue": "\#(state)", "#
            + #""StateChangeTime": "2020-01-01T00:\#(minute):00.236+0000"}"#
        let fields = [
            "Type": "Notification", "MessageId": "\(minute)", "TopicArn": "", "Message": change, "Timestamp": "",
            "Signature": "", "SigningCertURL": "",
        ]
        return try JSON.decode(SNSEnvelope.self, from: JSON.encode(fields))
    }
}
