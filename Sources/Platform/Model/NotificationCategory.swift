/// The `category` of a notification on Apple's platforms, by which an app gives it buttons.
public enum NotificationCategory: String, CaseIterable, Sendable {
    /// A message that somebody can acknowledge.
    case alert = "tocsin.alert"
    /// A further push of a message that nobody has acknowledged.
    case `repeat` = "tocsin.repeat"
    /// The end of an incident, which needs no answer.
    case resolved = "tocsin.resolved"

    /// For the first notification of a message.
    public init(of message: Message) { self = message.state == .resolved ? .resolved : .alert }
}
