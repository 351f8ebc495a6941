import TocsinCrypto
import TocsinModel
import TocsinUnicode

// Makes what other programs send fit a message's limits, since they cannot be asked to shorten it.
extension MessageDraft {
    /// The link is the first that fits and is http or https: clipping would break one, and `javascript:` is unsafe.
    init(clippingTitle title: String?, body: String?, tags: [String] = [], links: [String?] = []) {
        self.init(
            title: (title ?? "").cut(toByteCount: MessageLimits.titleBytes),
            body: (body ?? "").cut(toByteCount: MessageLimits.bodyBytes),
            tags: tags.prefix(MessageLimits.tagCount).map { $0.cut(toByteCount: MessageLimits.tagBytes) },
            url: links.compactMap(\.self).first(where: MessageLimits.isFetchable))
    }

    /// Attaches the first image that a device may fetch.
    mutating func attach(firstOf images: [String?]) {
        attachment = images.compactMap(\.self).first(where: MessageLimits.isFetchable).map { url in
            MessageAttachment(
                name: MessageAttachment(url: url).name.cut(toByteCount: MessageLimits.fileNameBytes), url: url)
        }
    }

    /// A key for an incident whose own name may have any length.
    static func incidentKey(_ sender: String, _ name: String) -> String {
        "\(sender)-" + Hex.encode(Array(SHA256.hash(Array(name.utf8)).prefix(12)))
    }
}
