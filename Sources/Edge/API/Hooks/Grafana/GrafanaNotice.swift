import TocsinModel
import TocsinPaging
import TocsinRecords
import TocsinTopics

/// The webhook payload of Grafana's alerting: Alertmanager's, with a title and a text made from templates.
struct GrafanaNotice: JSONHookPayload {
    let group: AlertmanagerGroup

    private let document: JSONValue
    private let state: String?
    private let organisation: String?

    init(_ document: JSONValue) {
        self.document = document
        group = AlertmanagerGroup(document)
        state = document.text(of: "state")
        organisation = document.text(of: "orgId")
    }

    var hasGrafanaFields: Bool { organisation != nil || state != nil }
    var repeatKey: RepeatKey { group.repeatKey }
    var alertGroup: AlertGroup? { group.alertGroup }

    func draft() throws(Problem) -> MessageDraft {
        let key = group.name.map { MessageDraft.incidentKey("grafana", "\(organisation ?? "") \($0)") }
        var own = MessageDraft(clippingTitle: document.text(of: "title"), body: document.text(of: "message"))
        guard !group.isEmpty else {
            // A custom payload may leave the alerts out.
            guard !own.title.isEmpty || !own.body.isEmpty else {
                throw .invalid("payload", "A Grafana payload needs some \"alerts\", a \"title\" or a \"message\".")
            }
            own.state = ["alerting": .firing, "ok": .resolved][state?.lowercased() ?? ""]
            own.key = key
            return own
        }
        var draft = try group.draft(key: key)
        // Grafana too calls a group resolved when the alerts that still fire were left out.
        if !own.title.isEmpty, draft.state == .resolved || !own.title.hasPrefix("[RESOLVED]") {
            draft.title = own.title
        }
        // The stock template puts the summary after all the labels, where no lock screen shows it.
        if !own.body.isEmpty, !own.body.hasPrefix("**Firing**"), !own.body.hasPrefix("**Resolved**") {
            draft.body = own.body
        }
        return draft
    }
}
