import TocsinCluster
import TocsinDelivery
import TocsinModel
import TocsinNghttp2

/// An alert as Apple takes it, encoded once for all of its devices. Only the badge and the expiration differ.
struct APNsNotification {
    static let payloadByteLimit = 4096

    static let backgroundPayload = Array(#"{"aps":{"content-available":1}}"#.utf8)
    /// Apple stores one push for a device that is offline, and a background push must not displace an alert there.
    static let backgroundHeaders = [
        HeaderField("apns-push-type", "background"), HeaderField("apns-priority", "5"),
        HeaderField("apns-expiration", "0"),
    ]

    private static let opening = Array(#"{"aps":{"#.utf8)
    private static let badgeByteLimit = badgeField(.max).count

    private let source: Alert
    private let fixedHeaders: [HeaderField]
    private let payloadWithoutBadge: [UInt8]

    init(_ alert: Alert) {
        source = alert
        fixedHeaders = [
            HeaderField("apns-push-type", "alert"), HeaderField("apns-priority", alert.isAudible ? "10" : "5"),
            HeaderField("apns-collapse-id", alert.collapseID),
        ]
        payloadWithoutBadge = PushText.fit(
            title: alert.disclosedText.title, body: alert.disclosedText.body,
            limit: Self.payloadByteLimit - Self.badgeByteLimit
        ) { Self.encode(alert, title: $0, body: $1) }
    }

    /// Whether `alert` would be encoded the same, its badge aside.
    func stands(for alert: Alert) -> Bool {
        source.isRepeat == alert.isRepeat && source.hidesContent == alert.hidesContent
            && source.topicName == alert.topicName && source.message == alert.message
    }

    func headers(atMilliseconds now: Int64) -> [HeaderField] {
        fixedHeaders + [HeaderField("apns-expiration", String(now / 1000 + source.secondsToLive(at: now)))]
    }

    func payload(badge: Int?) -> [UInt8] {
        guard let badge else { return payloadWithoutBadge }
        var payload = payloadWithoutBadge
        payload.insert(contentsOf: Self.badgeField(badge), at: Self.opening.count)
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
