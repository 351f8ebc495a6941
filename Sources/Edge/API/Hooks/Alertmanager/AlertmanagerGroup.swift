import TocsinModel
import TocsinPaging
import TocsinRecords
import TocsinReplication

/// The webhook payload of Prometheus Alertmanager. Each one restates a whole group of alerts.
struct AlertmanagerGroup: Decodable, HookPayload {
    private struct Alert: Decodable {
        @LenientText var status: String?
        @LenientLabels var labels: [String: String]
        @LenientLabels var annotations: [String: String]
        @LenientText var startsAt: String?
        @LenientText var endsAt: String?
        @LenientText var generatorURL: String?
        @LenientText var fingerprint: String?
        // Grafana adds these.
        @LenientText var panelURL: String?
        @LenientText var dashboardURL: String?
        @LenientLabels var values: [String: String]

        /// What tells it from the group's other alerts.
        var name: String { fingerprint ?? pairs(in: labels) }

        var paragraph: String {
            let texts = ["summary", "description", "message"].compactMap { annotations[$0] }
            let facts = [values, labels.filter { $0.key != "alertname" }].filter { !$0.isEmpty }.map(pairs(in:))
            return ((texts.isEmpty ? [labels["alertname"] ?? "Alert"] : texts) + facts).joined(separator: "\n")
        }
    }

    @LenientList private var alerts: [Alert]
    @LenientText private var groupKey: String?
    @LenientLabels private var groupLabels: [String: String]
    @LenientLabels private var commonLabels: [String: String]
    @LenientText private var externalURL: String?
    @Lenient private var truncatedAlerts: UInt32?
    @LenientText private var status: String?

    /// Whether other JSON could hardly look like this by chance.
    var isUnmistakable: Bool { groupKey != nil && !alerts.isEmpty }

    var isEmpty: Bool { alerts.isEmpty && groupKey == nil }

    /// What names the group from its first notice to its last.
    var name: String? { groupKey ?? (groupLabels.isEmpty ? nil : pairs(in: groupLabels)) }

    /// The same for a retry, and for the same notice from another Alertmanager.
    var identity: String {
        let states = alerts.map { [$0.name, $0.status, $0.startsAt].map { $0 ?? "" }.joined(separator: " ") }
        return ([name ?? ""] + states.sorted()).joined(separator: "\n")
    }

    var repeatKey: RepeatKey { .recent(identity) }

    var alertGroup: AlertGroup? {
        guard !alerts.isEmpty else { return nil }
        func time(_ text: String?) -> UnixMilliseconds? { text.flatMap(Timestamp.init(parsing:))?.milliseconds }
        var group = AlertGroup()
        for alert in alerts {
            let priority = Self.priority(ofSeverity: alert.labels["severity"] ?? commonLabels["severity"])
            var listed = GroupAlert(named: alert.name, startedAt: time(alert.startsAt), priority: priority)
            if isResolved(alert.status) {
                listed.endedAt = max(0, time(alert.endsAt) ?? 0)
                group.resolved.append(listed)
            } else {
                group.firing.append(listed)
            }
        }
        group.unlistedCount = max(omittedCount, isFiring && group.firing.isEmpty ? 1 : 0)
        return group
    }

    func draft() throws(Problem) -> MessageDraft {
        guard !isEmpty else { throw .invalid("payload", "An Alertmanager payload needs some \"alerts\".") }
        let firing = alerts.filter { !isResolved($0.status) }
        let resolved = alerts.filter { isResolved($0.status) }
        let shared = commonLabels["severity"]
        let severities = firing.isEmpty && isFiring ? [shared] : firing.map { $0.labels["severity"] ?? shared }
        let paragraphs =
            firing.map(\.paragraph) + resolved.map { (isFiring ? "Resolved: " : "") + $0.paragraph }
            + (omittedCount > 0 ? ["…and \(omittedCount) more."] : [])
        var draft = MessageDraft(
            clippingTitle: title(firingCount: isFiring ? max(1, firing.count + omittedCount) : 0),
            body: paragraphs.joined(separator: "\n\n"), tags: Set(severities.compactMap(\.self)).sorted(),
            links: (firing + resolved).flatMap { [$0.panelURL, $0.dashboardURL, $0.generatorURL] } + [externalURL])
        draft.priority = severities.map(Self.priority(ofSeverity:)).max() ?? draft.priority
        draft.key = name.map { MessageDraft.incidentKey("alertmanager", $0) }
        draft.state = isFiring ? .firing : .resolved
        return draft
    }

    private static func priority(ofSeverity severity: String?) -> Int {
        severity?.lowercased() == "page" ? 5 : severity.flatMap(Priority.parse) ?? 3
    }

    /// The group's status is that of the listed alerts, so those left out for `max_alerts` may still fire.
    private var isFiring: Bool {
        guard omittedCount == 0, status?.lowercased() != "firing" else { return true }
        return alerts.isEmpty ? !isResolved(nil) : alerts.contains { !isResolved($0.status) }
    }

    private var omittedCount: Int { Int(truncatedAlerts ?? 0) }

    /// An alert whose own status is unreadable has the group's.
    private func isResolved(_ own: String?) -> Bool {
        [own, status].compactMap { IncidentState(rawValue: $0?.lowercased() ?? "") }.first == .resolved
    }

    private func title(firingCount: Int) -> String {
        let firing = alerts.filter { !isResolved($0.status) }
        let named = firing.isEmpty ? alerts : firing
        let names = Set((named.map(\.labels) + [groupLabels]).compactMap { $0["alertname"] }).sorted()
        let place = groupLabels.filter { $0.key != "alertname" }.sorted { $0.key < $1.key }.map(\.value)
        let state = firingCount == 0 ? "[RESOLVED]" : firingCount == 1 ? "[FIRING]" : "[FIRING:\(firingCount)]"
        return ([state, names.isEmpty ? "Alert" : names.joined(separator: ", ")] + place).joined(separator: " ")
    }
}

private func pairs(in labels: [String: String]) -> String {
    labels.map { "\($0)=\($1)" }.sorted().joined(separator: " ")
}
