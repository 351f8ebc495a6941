import TocsinRecords

/// An alarm that is raised or resolved, and what people are told about it.
enum Transition: Equatable, Sendable {
    case firing(Board.Alarm, body: String, priority: Int)
    case resolved(subject: String, title: String, body: String)

    static let defaultPriority = 4

    var isFiring: Bool { if case .firing = self { true } else { false } }

    var subject: String {
        switch self {
        case .firing(let alarm, _, _): alarm.subject
        case .resolved(let subject, _, _): subject
        }
    }
}
