import TocsinModel
import TocsinPaging
import TocsinRecords
import TocsinTopics

/// The webhook payload of Grafana's alerting: Alertmanager's, with a title and a text made from templates.
struct GrafanaNotice: Decodable, HookPayload {
    private struct Additions: Decodable {
        @LenientText var title: String?
        @LenientText var message: String?
        @LenientText var state: String?
        @LenientText var orgId: String?
    }

    let group: AlertmanagerGroup
    private let additions: Additions

    init(from decoder: any Decoder) throws {
        group = try AlertmanagerGroup(from: decoder)
        additions = try Additions(from: decoder)
    }

    var hasGrafanaFields: Bool { additions.orgId != nil || additions.state != nil }

    var repeatKey: RepeatKey { group.repeatKey }

    var alertGroup: AlertGroup? { group.alertGroup }

    func draft() throws(Problem) -> MessageDraft {
        var draft = MessageDraft(clippingTitle: additions.title, body: additions.message)
        if group.isEmpty {
            // A custom payload may leave the alerts out.
            guard !draft.title.isEmpty || !draft.body.isEmpty else {
                throw .invalid("payload", "A Grafana payload needs some \"alerts\", a \"title\" or a \"message\".")
            }
            draft.state = ["alerting": .firing, "ok": .resolved][additions.state?.lowercased() ?? ""]
        } else {
            let title = draft.title
            let text = draft.body
            draft = try group.draft()
            // Grafana too calls a group resolved when the alerts that still fire were left out.
            if !title.isEmpty, draft.state == .resolved || !title.hasPrefix("[RESOLVED]") { draft.title = title }
            // The stock template puts the summary after all the labels, where no lock screen shows it.
            if !text.isEmpty, !text.hasPrefix("**Firing**"), !text.hasPrefix("**Resolved**") { draft.body = text }
        }
        draft.key = group.name.map { MessageDraft.incidentKey("grafana", "\(additions.orgId ?? "") \($0)") }
        return draft
    }
}
