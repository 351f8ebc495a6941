import TocsinModel

/// Shows and removes the device's notifications. On iOS it wraps `UNUserNotificationCenter`.
///
/// The client makes one call at a time. Of the processes that share a store, only one should have a presenter.
public protocol NotificationPresenter: Sendable {
    /// The notifications that the user can see now, whether a push or ``apply(_:)`` put them there.
    func visibleNotifications() async -> [VisibleNotification]

    /// Carries a plan out. After a throw, what did not become visible is planned again, and no receipt is sent.
    func apply(_ plan: NotificationPlan) async throws
}

/// A notification on the device's screen or in its notification center.
public struct VisibleNotification: Equatable, Sendable {
    /// The system's name for it, by which it can be withdrawn.
    public let identifier: String
    public let messageID: String
    public let topicID: String

    public init(identifier: String, messageID: String, topicID: String) {
        self.identifier = identifier
        self.messageID = messageID
        self.topicID = topicID
    }
}

/// What brings the device's notifications into line with the store.
public struct NotificationPlan: Equatable, Sendable {
    /// Oldest first.
    public internal(set) var present: [LocalNotification] = []
    /// How many more were due than the client's limit allows. They are not planned again, so show their number.
    public internal(set) var omittedCount = 0
    /// The identifiers of notifications whose incidents are answered or silenced, or whose messages are read,
    /// acknowledged, replaced by a later one with their key, expired or deleted.
    public internal(set) var withdraw: [String] = []
    /// The number of unread messages.
    public internal(set) var badge = 0
}

/// A notification that the app is to show, worded as the server's pushes are.
public struct LocalNotification: Equatable, Sendable {
    public let message: Message
    public let topic: Topic

    /// The message's title, or else the topic's name.
    public var title: String { message.title.isEmpty ? topic.alias ?? topic.name : message.title }
    public var isAudible: Bool { message.priority >= 3 }
    public var isTimeSensitive: Bool { message.priority >= 4 }
    public var category: NotificationCategory { NotificationCategory(of: message) }
    /// The same keys as a push has, so that ``PushedMessage/init(userInfo:)`` reads both.
    public var userInfo: [String: String] {
        var fields = ["messageId": message.id, "topicId": topic.id]
        fields["incidentId"] = message.incidentId
        return fields
    }
}

/// The message that a push or a notification is about.
public struct PushedMessage: Equatable, Sendable {
    public let messageID: String
    public let topicID: String
    /// Nil for a message that belongs to no incident.
    public let incidentID: String?
    /// It repeats a page that nobody has acknowledged.
    public let isRepeat: Bool

    /// Reads the payload of APNs or FCM. Nil for a background push, and for anything that is not Tocsin's.
    public init?(userInfo: [AnyHashable: Any]) {
        guard let messageID = userInfo["messageId"] as? String, let topicID = userInfo["topicId"] as? String else {
            return nil
        }
        let category = (userInfo["aps"] as? [String: Any])?["category"] as? String
        self.messageID = messageID
        self.topicID = topicID
        incidentID = userInfo["incidentId"] as? String
        isRepeat = category == NotificationCategory.repeat.rawValue
    }
}
