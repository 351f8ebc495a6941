import TocsinCluster
import TocsinDelivery
import TocsinModel
import TocsinNghttp2

/// An alert as Apple takes it, encoded once for all of its devices. Only the badge and the expiration differ.
final class APNsNotification {
    static let payloadByteLimit = 4096

    static let backgroundPayload = Array(#"{"aps":{"content-available":1}}"#.utf8)
    /// Apple stores one push for a device that is offline, and a background push must not displace an alert there.
    static let backgroundHeaders = HeaderBlock([
        HeaderField("apns-push-type", "background"), HeaderField("apns-priority", "5"),
        HeaderField("apns-expiration", "0"),
    ])

    private static let opening = Array(#"{"aps":{"#.utf8)
    private static let badgeByteLimit = badgeField(.max).count

    private let source: Alert
    private let payloadWithoutBadge: [UInt8]
    private var lastPayload: (badge: Int, bytes: [UInt8])?
    private var lastHeaders: (expiration: Int64, block: HeaderBlock)?

    init(_ alert: Alert) {
        source = alert
        payloadWithoutBadge = PushText.fit(
            title: alert.disclosedText.title, body: alert.disclosedText.body,
            limit: Self.payloadByteLimit - Self.badgeByteLimit
        ) { Self.encode(alert, title: $0, body: $1) }
    }

    func headers(atMilliseconds now: Int64) -> HeaderBlock {
        let expiration = now / 1000 + source.secondsToLive(at: now)
        if let lastHeaders, lastHeaders.expiration == expiration { return lastHeaders.block }
        let block = HeaderBlock([
            HeaderField("apns-push-type", "alert"), HeaderField("apns-priority", source.isAudible ? "10" : "5"),
            HeaderField("apns-collapse-id", source.collapseID), HeaderField("apns-expiration", String(expiration)),
        ])
        lastHeaders = (expiration, block)
        return block
    }

    func payload(badge: Int?) -> [UInt8] {
        guard let badge else { return payloadWithoutBadge }
        if let lastPayload, lastPayload.badge == badge { return lastPayload.bytes }
        var payload: [UInt8] = []
        payload.reserveCapacity(payloadWithoutBadge.count + Self.badgeByteLimit)
        payload += Self.opening
        payload += Self.badgeField(badge)
        payload += payloadWithoutBadge[Self.opening.count...]
        lastPayload = (badge, payload)
        return payload
    }

    private static func badgeField(_ count: Int) -> String.UTF8View {
        #""badge":\#(count),"#.utf8
    }

    private static func encode(_ alert: Alert, title: String, body: String) -> [UInt8] {
        var writer = JSONWriter()
        writer.beginObject()
        writer.object("aps") {
            $0.object("alert") {
                $0.field("title", title)
                if !body.isEmpty { $0.field("body", body) }
            }
            alert.writeAppleFields(to: &$0)
        }
        writer.field("messageId", alert.message.id)
        writer.field("topicId", alert.topicID)
        if !alert.hidesContent, let link = alert.shortLink { writer.field("url", link) }
        writer.endObject()
        return writer.bytes
    }
}
