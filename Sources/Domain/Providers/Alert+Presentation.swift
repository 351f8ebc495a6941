import TocsinDelivery
import TocsinDispatch
import TocsinModel
import TocsinTopics

/// What the providers agree on when they show an alert.
extension Alert {
    /// A longer link is left for the app to sync, since it cannot be cut and would crowd out the text.
    private static let linkByteLimit = 1_024

    var shownTitle: String { message.title.isEmpty ? topicName : message.title }
    var isAudible: Bool { isRepeat || message.priority >= 3 }

    /// What Apple and Google may read.
    var disclosedText: (title: String, body: String) { hidesContent ? ("New message", "") : (shownTitle, message.body) }

    /// The fields of `aps` that are the same whether an alert reaches Apple directly or through FCM.
    func writeAppleFields(to writer: inout JSONWriter) {
        writer.field("content-available", 1)
        writer.field("mutable-content", 1)
        writer.field("thread-id", topicID)
        writer.field("category", (isRepeat ? NotificationCategory.repeat : .init(of: message)).rawValue)
        // The level above these, `critical`, needs an entitlement that Apple grants case by case.
        writer.field("interruption-level", message.priority >= 4 ? "time-sensitive" : isAudible ? "active" : "passive")
        if isAudible { writer.field("sound", "default") }
    }

    var shortLink: String? {
        message.url.flatMap { url in
            var writer = JSONWriter()
            writer.string(url)
            return writer.bytes.count <= Self.linkByteLimit ? url : nil
        }
    }

    /// How long a provider should hold the push for a device that is offline. Never 0, which some refuse.
    func secondsToLive(at now: Int64) -> Int64 {
        let longest = DispatchLimits.messageAge.components.seconds
        return max(1, min(longest, expiresAt.map { ($0.milliseconds - now) / 1000 } ?? longest))
    }
}
