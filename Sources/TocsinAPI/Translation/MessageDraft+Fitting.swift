import TocsinCrypto
import TocsinMessaging
import TocsinModel
import TocsinUnicode

// Makes what other programs send fit a message's limits, since they cannot be asked to shorten it.
extension MessageDraft {
    init(clippingTitle title: String?, body: String?, tags: [String] = [], links: [String?] = []) {
        self.init(
            title: (title ?? "").cut(toByteCount: MessageLimits.titleBytes),
            body: (body ?? "").cut(toByteCount: MessageLimits.bodyBytes),
            tags: tags.prefix(MessageLimits.tagCount).map { $0.cut(toByteCount: MessageLimits.tagBytes) },
            url: Self.firstWebLink(among: links))
    }

    /// Passes over other schemes, such as `javascript:`, and links that are too long, which clipping would break.
    static func firstWebLink(among links: [String?]) -> String? {
        links.compactMap(\.self).first { link in
            let start = link.prefix(8).lowercased()
            return (start.hasPrefix("http://") || start == "https://") && link.utf8.count <= MessageLimits.urlBytes
        }
    }

    /// A key for an incident whose own name may have any length.
    static func incidentKey(_ sender: String, _ name: String) -> String {
        "\(sender)-" + Hex.encode(Array(SHA256.hash(Array(name.utf8)).prefix(12)))
    }
}
