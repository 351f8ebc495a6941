import TocsinModel
import TocsinRecords
import TocsinUnicode

/// An entry of a topic's log, decoded once for all the devices that it goes to.
final class DecodedEntry {
    /// The highest priority that no platform makes a sound for.
    static let softPriority = 2

    let stored: StoredMessage
    let order: PushOrder
    let priority: Int
    let isPage: Bool
    /// The message that it shows. Nil for a page whose message has expired, or has yet to be read.
    var message: StoredMessage? {
        didSet {
            alerts = [:]
            knownHeadline = nil
        }
    }
    /// What a storm counts it under: its incident's id, or for a report its own.
    private(set) lazy var subject = order.incident?.description ?? stored.id

    /// By whether they are soft.
    private var alerts: [Bool: Alert] = [:]
    private var knownHeadline: String?

    init(_ stored: StoredMessage) {
        self.stored = stored
        order = stored.order
        priority = stored.priority
        isPage = stored.isPage
        message = isPage ? nil : stored
    }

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
    func alert(topicName: String, hidesContent: Bool, isSoft: Bool) -> Alert {
        if let known = alerts[isSoft], known.hidesContent == hidesContent, known.topicName == topicName { return known }
        let original = message?.message
        var shown = original ?? substitute(id: order.messageID, title: order.title)
        let json = (original == nil ? nil : message?.json) ?? shown.json
        let isRepeat = isPage && !order.isGoodNews
        if isRepeat { shown.priority = max(shown.priority, priority) }
        if isSoft { shown.priority = min(shown.priority, Self.softPriority) }
        let alert = Alert(
            topicID: shown.topicId, topicName: topicName, hidesContent: hidesContent, message: shown, json: json,
            isRepeat: isRepeat)
        alerts[isSoft] = alert
        return alert
    }

    func alert(of summary: StormFolder.Summary, topicName: String) -> Alert {
        var shown = substitute(id: "storm" + stored.id, title: summary.title)
        shown.body = summary.body
        shown.incidentId = nil
        // Each summary replaces the last on the device.
        shown.key = order.isGoodNews ? "tocsin-storm-resolved" : "tocsin-storm"
        if order.isGoodNews { shown.priority = min(shown.priority, Self.softPriority) }
        return Alert(
            topicID: shown.topicId, topicName: topicName, hidesContent: summary.hidesContent, message: shown,
            json: shown.json, stormCount: summary.count)
    }

    private func substitute(id: String, title: String) -> Message {
        var message = Message(
            id: id, topicId: stored.topic.description, title: title, createdAt: stored.createdAt, priority: priority,
            key: stored.key)
        message.incidentId = order.incident?.description
        return message
    }
}
