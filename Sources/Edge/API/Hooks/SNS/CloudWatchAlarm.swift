import TocsinModel
import TocsinRecords

/// A CloudWatch alarm's change of state, which is the JSON in an SNS notification's `Message`.
struct CloudWatchAlarm: Decodable {
    private struct Trigger: Decodable {
        struct Dimension: Decodable {
            @LenientText var name: String?
            @LenientText var value: String?
        }

        private enum CodingKeys: String, CodingKey {
            case namespace = "Namespace"
            case metric = "MetricName"
            case dimensions = "Dimensions"
        }

        @LenientText var namespace: String?
        @LenientText var metric: String?
        @LenientList var dimensions: [Dimension]

        var line: String? {
            let pairs = dimensions.map { "\($0.name ?? "")=\($0.value ?? "")" }
            return ([namespace, metric].compactMap(\.self) + pairs).joined(separator: " ").unlessBlank
        }
    }

    private enum CodingKeys: String, CodingKey {
        case name = "AlarmName"
        case arn = "AlarmArn"
        case description = "AlarmDescription"
        case account = "AWSAccountId"
        case region = "Region"
        case state = "NewStateValue"
        case reason = "NewStateReason"
        case changedAt = "StateChangeTime"
        case trigger = "Trigger"
    }

    private static let consoles = [
        "aws": "console.aws.amazon.com", "aws-cn": "console.amazonaws.cn", "aws-us-gov": "console.amazonaws-us-gov.com",
    ]

    @LenientText private var name: String?
    @LenientText private var arn: String?
    @LenientText private var description: String?
    @LenientText private var account: String?
    @LenientText private var region: String?
    @LenientText private var state: String?
    @LenientText private var reason: String?
    @LenientText private var changedAt: String?
    @Lenient private var trigger: Trigger?

    /// Nil for JSON that is no alarm.
    var draft: MessageDraft? {
        guard let name, let state else { return nil }
        let place = [account, region].compactMap(\.self).joined(separator: ", ")
        let lines = [description, reason, trigger?.line, place.unlessBlank].compactMap(\.self)
        var draft = MessageDraft(
            clippingTitle: "[\(state)] \(name)", body: lines.joined(separator: "\n"), links: [consoleLink(to: name)])
        draft.key = MessageDraft.incidentKey("cloudwatch", arn ?? "\(place) \(name)")
        // A lack of data neither starts an incident nor shows that one is over.
        draft.state = ["ALARM": .firing, "OK": .resolved][state]
        if draft.state == .firing { draft.priority = 4 }
        return draft
    }

    /// The alarm as a group of one. SNS keeps no order, so the time of each change tells a late one from a new one.
    var alertGroup: AlertGroup? {
        guard let draft else { return nil }
        let time = changedAt.flatMap(Timestamp.init(parsing:))?.milliseconds
        let alert = GroupAlert(named: "", startedAt: time, priority: draft.priority)
        var group = AlertGroup()
        if draft.state == .firing { group.firing = [alert] }
        if draft.state == .resolved { group.resolved = [alert] }
        return group
    }

    private func consoleLink(to name: String) -> String? {
        let parts = (arn ?? "").split(separator: ":", maxSplits: 4).map(String.init)
        guard parts.count == 5, let console = Self.consoles[parts[1]] else { return nil }
        return
            "https://\(console)/cloudwatch/home?region=\(parts[3].percentEncoded(keeping: "-._"))#alarmsV2:alarm/\(name.percentEncoded(keeping: "-._"))"
    }
}
