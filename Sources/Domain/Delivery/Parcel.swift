import TocsinAccounts
import TocsinModel
import TocsinPaging
import TocsinRecords
import TocsinTopics

/// One entry of a topic's log on its way to one device.
struct Parcel {
    /// The highest priority that no platform makes a sound for.
    static let softPriority = 2

    let entry: StoredMessage
    let order: PushOrder
    let device: Registration
    let topic: TopicState
    let attempt: Int
    let mayWait: Bool
    /// The message that it shows. Nil for a page whose message has expired.
    var message: StoredMessage?
    /// Somebody has answered its incident, so it must wake nobody.
    var isSoft = false

    /// A webhook is a program's feed.
    var isForProgram: Bool { device.platform == .webhook }

    /// A program gets every message, so only its pages are folded.
    var isFoldable: Bool { (order.incident != nil || order.isReport) && (entry.isPage || !isForProgram) }

    var stormKey: StormFolder.Key {
        StormFolder.Key(
            device: device.fingerprint, priority: entry.priority, isGoodNews: order.isGoodNews, isReport: order.isReport
        )
    }

    /// Whether a call of its topic is for its device too, and would be folded into the same storm.
    func mayStand(for call: StormCarriers.Call) -> Bool {
        let decision = call.order.decision(
            for: device.user, isSubscribed: topic.subscription.isOn, in: topic, isProgram: isForProgram)
        return !decision.isHushed && (call.isPage || !isForProgram) && call.priority == entry.priority
            && call.order.isGoodNews == order.isGoodNews && call.order.isReport == order.isReport
    }

    var kind: DeliveryTrail.Attempt.Kind {
        guard entry.isPage else { return .alert }
        return order.callsAnew ? .escalation : .repeat
    }

    func alert(of decoded: (message: Message, json: [UInt8])?) -> Alert {
        var message = decoded?.message ?? substitute(id: order.messageID, title: order.title)
        let json = decoded?.json ?? message.json
        if entry.isPage, !order.isGoodNews { message.priority = max(message.priority, entry.priority) }
        if isSoft { message.priority = min(message.priority, Self.softPriority) }
        var alert = Alert(
            topicID: message.topicId, topicName: topic.name, hidesContent: topic.hidesContent, message: message,
            json: json)
        alert.isRepeat = entry.isPage && !order.isGoodNews
        return alert
    }

    func alert(of summary: StormFolder.Summary) -> Alert {
        var message = substitute(id: "storm" + entry.id, title: summary.title)
        message.body = summary.body
        message.incidentId = nil
        // Each summary replaces the last on the device.
        message.key = order.isGoodNews ? "tocsin-storm-resolved" : "tocsin-storm"
        if order.isGoodNews { message.priority = min(message.priority, Self.softPriority) }
        var alert = Alert(
            topicID: message.topicId, topicName: topic.name, hidesContent: summary.hidesContent, message: message,
            json: message.json)
        alert.stormCount = summary.count
        return alert
    }

    private func substitute(id: String, title: String) -> Message {
        var message = Message(
            id: id, topicId: entry.topic.description, title: title, createdAt: entry.createdAt,
            priority: entry.priority,
            key: entry.key)
        message.incidentId = order.incident?.description
        return message
    }
}
