import TocsinModel
import TocsinRecords
import TocsinReplication
import TocsinTopics
import TocsinUnicode

/// An entry of a topic's log, decoded once for all the devices that it goes to.
final class DecodedEntry {
    /// The highest priority that no platform makes a sound for.
    static let softPriority = 2

    let stored: StoredMessage
    let order: PushOrder
    let priority: Int
    let isPage: Bool
    let stamp: Stamp
    /// The message that it shows. Nil for a page whose message has expired, or has yet to be read.
    var message: StoredMessage? {
        didSet {
            loudAlert = nil
            softAlert = nil
            knownHeadline = nil
        }
    }
    /// What a storm counts it under: its incident's id, or for a report its own.
    private(set) lazy var subject = order.incident?.description ?? stored.id

    private var loudAlert: Alert?
    private var softAlert: Alert?
    private var knownHeadline: String?

    init(_ stored: StoredMessage) {
        self.stored = stored
        order = stored.order
        priority = stored.priority
        isPage = stored.isPage
        stamp = stored.stamp
        message = isPage ? nil : stored
    }

    /// Whether it is about an incident, or reports on one.
    private(set) lazy var isCall = order.incident != nil || order.isReport

    /// Its line in a summary. Nearly all of a storm is folded, so this does without decoding the message.
    var headline: String {
        if let knownHeadline { return knownHeadline }
        let document = message.flatMap { try? JSON.parse($0.json) }
        let title = document?["title"]?.string ?? order.title
        let headline = title.isEmpty ? document?["body"]?.string?.cut(toByteCount: MessageLimits.titleBytes) : title
        knownHeadline = headline
        return headline ?? ""
    }

    /// Devices that are to see the same get the same object, so that a provider can encode it once.
    func alert(in topic: borrowing TopicState, isSoft: Bool) -> Alert {
        let known = isSoft ? softAlert : loudAlert
        if let known, known.hidesContent == topic.hidesContent, known.topicName == topic.name { return known }
        let isRepeat = isPage && !order.isGoodNews
        let leastPriority = isRepeat ? priority : .min
        let greatestPriority = isSoft ? Self.softPriority : .max
        let id = message?.id ?? order.messageID
        let substitute = { @Sendable [stored, title = order.title] in Self.substitute(for: stored, id: id, title: title)
        }
        let alert = Alert(
            topicID: topic.idText, topicName: topic.name, hidesContent: topic.hidesContent, messageID: id,
            json: message?.json ?? substitute().json, isRepeat: isRepeat
        ) { [message] in
            var shown = message?.message ?? substitute()
            shown.priority = min(max(shown.priority, leastPriority), greatestPriority)
            return shown
        }
        if isSoft { softAlert = alert } else { loudAlert = alert }
        return alert
    }

    func alert(of summary: StormFolder.Summary, topicName: String) -> Alert {
        var shown = Self.substitute(for: stored, id: "storm" + stored.id, title: summary.title)
        shown.body = summary.body
        shown.incidentId = nil
        // Each summary replaces the last on the device.
        shown.key = order.isGoodNews ? "tocsin-storm-resolved" : "tocsin-storm"
        if order.isGoodNews { shown.priority = min(shown.priority, Self.softPriority) }
        return Alert(
            topicID: shown.topicId, topicName: topicName, hidesContent: summary.hidesContent, message: shown,
            json: shown.json, stormCount: summary.count)
    }

    private static func substitute(for stored: StoredMessage, id: String, title: String) -> Message {
        var message = Message(
            id: id, topicId: stored.topic.description, title: title, createdAt: stored.createdAt,
            priority: stored.priority,
            key: stored.key)
        message.incidentId = stored.order.incident?.description
        return message
    }
}
