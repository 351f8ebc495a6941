import TocsinCrypto
import TocsinMessaging
import TocsinModel
import TocsinUnicode

/// The webhook payload of Prometheus Alertmanager. Each one restates a whole group of alerts.
///
/// A field of an unexpected type counts as absent: an odd alert is better than none.
struct AlertmanagerGroup: Decodable {
    private struct Alert: Decodable {
        let status: Lenient<String>?
        let labels: Labels?
        let annotations: Labels?
        let startsAt: Lenient<String>?
        let generatorURL: Lenient<String>?
        let fingerprint: Lenient<String>?

        var isResolved: Bool { status?.value == "resolved" }
    }

    private struct Lenient<Value: Decodable>: Decodable {
        let value: Value?

        init(from decoder: any Decoder) { value = try? Value(from: decoder) }
    }

    private struct Labels: Decodable {
        var values: [String: String] = [:]

        init(from decoder: any Decoder) {
            let all = (try? [String: Lenient<String>](from: decoder)) ?? [:]
            values = all.compactMapValues { $0.value?.withoutOuterSpaces }.filter { !$0.value.isEmpty }
        }

        subscript(name: String) -> String? { values[name] }
    }

    private let alerts: [Alert]
    private let groupKey: Lenient<String>?
    private let groupLabels: Labels?
    private let externalURL: Lenient<String>?
    private let truncatedAlerts: Lenient<UInt32>?
    private let status: Lenient<String>?

    /// The same for a retry, and for the same notice from another Alertmanager.
    var identity: String {
        let states = alerts.map {
            [$0.fingerprint, $0.status, $0.startsAt].map { $0?.value ?? "" }.joined(separator: " ")
        }
        return ([groupKey?.value ?? ""] + states.sorted()).joined(separator: "\n")
    }

    func draft() throws(Problem) -> MessageDraft {
        guard !alerts.isEmpty else { throw .invalid("payload", "An Alertmanager payload needs some \"alerts\".") }
        let (firing, resolved) = (alerts.filter { !$0.isResolved }, alerts.filter(\.isResolved))
        // The alerts that were left out for `max_alerts` may be the ones that still fire.
        let isFiring = !firing.isEmpty || status?.value == "firing"
        let severities = firing.compactMap { $0.labels?["severity"] }
        var draft = MessageDraft(
            title: title(firingCount: isFiring ? firing.count + omittedCount : 0).cut(
                toByteCount: MessageLimits.titleBytes),
            body: body(of: firing + resolved).cut(toByteCount: MessageLimits.bodyBytes))
        draft.priority =
            severities.compactMap { $0.lowercased() == "page" ? 5 : Priority.parse($0) }.max() ?? draft.priority
        draft.tags = Set(severities).sorted().prefix(MessageLimits.tagCount).map {
            $0.cut(toByteCount: MessageLimits.tagBytes)
        }
        draft.url = ((firing + resolved).map(\.generatorURL) + [externalURL]).compactMap { $0?.value }.first {
            ($0.hasPrefix("http://") || $0.hasPrefix("https://")) && $0.utf8.count <= MessageLimits.urlBytes
        }
        draft.key = (groupKey?.value).map {
            "alertmanager-" + Hex.encode(Array(SHA256.hash(Array($0.utf8)).prefix(12)))
        }
        draft.state = isFiring ? .firing : .resolved
        return draft
    }

    private var omittedCount: Int { Int(truncatedAlerts?.value ?? 0) }

    private func title(firingCount: Int) -> String {
        let names = Set(alerts.compactMap { $0.labels?["alertname"] }).sorted()
        let place = (groupLabels?.values ?? [:]).filter { $0.key != "alertname" }.sorted { $0.key < $1.key }.map(
            \.value)
        let state = firingCount == 0 ? "[RESOLVED]" : firingCount == 1 ? "[FIRING]" : "[FIRING:\(firingCount)]"
        return ([state, names.isEmpty ? "Alert" : names.joined(separator: ", ")] + place).joined(separator: " ")
    }

    private func body(of alerts: [Alert]) -> String {
        let isMixed = alerts.contains(where: \.isResolved) && !alerts.allSatisfy(\.isResolved)
        let paragraphs = alerts.map { alert in
            let texts = ["summary", "description", "message"].compactMap { alert.annotations?[$0] }
            let labels = (alert.labels?.values ?? [:]).filter { $0.key != "alertname" }.map { "\($0)=\($1)" }.sorted()
            let lines =
                (texts.isEmpty ? [alert.labels?["alertname"] ?? "Alert"] : texts) + [labels.joined(separator: " ")]
            return (isMixed && alert.isResolved ? "Resolved: " : "") + lines.joined(separator: "\n").withoutOuterSpaces
        }
        return (paragraphs + (omittedCount > 0 ? ["…and \(omittedCount) more."] : [])).joined(separator: "\n\n")
    }
}
