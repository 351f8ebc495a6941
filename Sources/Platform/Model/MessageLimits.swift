package enum MessageLimits {
    package static let bodyBytes = 256 << 10
    package static let titleBytes = 1 << 10
    package static let urlBytes = 8 << 10
    package static let keyBytes = 256
    package static let tagCount = 64
    package static let tagBytes = 256
    package static let fileNameBytes = 1 << 10
    package static let actionCount = 3
    /// Of one action's JSON.
    package static let actionBytes = 8 << 10
    package static let repeatSeconds = 5...86400
    package static let delaySeconds = 366 * 86400

    /// Whether a URL may be an icon's or an attachment's, which devices fetch unasked.
    package static func isFetchable(_ url: String) -> Bool {
        if url.hasPrefix("http://") || url.hasPrefix("https://") { return url.utf8.count <= urlBytes }
        let start = url.prefix(8).lowercased()
        return url.utf8.count <= urlBytes && (start.hasPrefix("http://") || start == "https://")
    }

    /// It completes the sentence "the action".
    package static func fault(of action: MessageAction) -> String? {
        action.fault ?? (JSON.encode(action).count > actionBytes ? "may have at most \(actionBytes) bytes" : nil)
    }

    package static func check(repeatSeconds interval: Int?, repeatForSeconds span: Int?) throws(Problem) {
        for (name, value) in [("repeatSeconds", interval), ("repeatForSeconds", span)]
        where !(value.map(repeatSeconds.contains) ?? true) {
            throw .invalid("field", "\(name) must be from \(repeatSeconds.lowerBound) to \(repeatSeconds.upperBound).")
        }
    }
}

extension MessageDraft {
    /// Throws for a message that no node would accept.
    package func validate() throws(Problem) {
        func check(_ field: String, _ text: String?, limit: Int) throws(Problem) {
            guard let count = text?.utf8.count, count > limit else { return }
            throw Problem(
                status: 413, code: "message_too_large",
                detail: "The \(field) has \(count) bytes, and may have at most \(limit). Shorten it.")
        }
        guard !title.isEmpty || !body.isEmpty else {
            throw .invalid("message", "A message needs a \"body\" or a \"title\".")
        }
        try check("body", body, limit: MessageLimits.bodyBytes)
        try check("title", title, limit: MessageLimits.titleBytes)
        try check("url", url, limit: MessageLimits.urlBytes)
        try check("key", key, limit: MessageLimits.keyBytes)
        for tag in tags { try check("tag", tag, limit: MessageLimits.tagBytes) }
        guard tags.count <= MessageLimits.tagCount else {
            throw .invalid("field", "A message may have at most \(MessageLimits.tagCount) tags.")
        }
        try check("attachment's name", attachment?.name, limit: MessageLimits.fileNameBytes)
        guard icon.map(MessageLimits.isFetchable) ?? true,
            (attachment?.url).map(MessageLimits.isFetchable) ?? true
        else {
            throw .invalid(
                "field", "An icon or attachment needs an http or https URL of up to \(MessageLimits.urlBytes) bytes.")
        }
        guard actions?.count ?? 0 <= MessageLimits.actionCount else {
            throw .invalid("field", "A message may have at most \(MessageLimits.actionCount) actions.")
        }
        if let fault = actions?.compactMap(MessageLimits.fault).first {
            throw .invalid("field", "An action \(fault).")
        }
        guard delaySeconds == nil || deliverAt == nil else {
            throw .invalid("field", "Give delaySeconds or deliverAt, not both.")
        }
        try MessageLimits.check(repeatSeconds: repeatSeconds, repeatForSeconds: repeatForSeconds)
    }
}
