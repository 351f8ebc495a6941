/// One request of a client, by the true time.
final class Request {
    let startedAt: Duration
    let machine: Int
    /// When it was answered, or its node died. A request that failed may have taken effect all the same.
    var endedAt: Duration?
    var hasSucceeded = false

    init(startedAt: Duration, machine: Int) {
        self.startedAt = startedAt
        self.machine = machine
    }
}

/// A message with a key, and each try at publishing it.
final class Notice {
    let body: String
    /// Nil for a resolution.
    let priority: Int?
    var tries: [Request] = []
    var messageID: String?
    var incidentID: String?

    init(body: String, priority: Int?) {
        self.body = body
        self.priority = priority
    }

    var startedAt: Duration { tries.first?.startedAt ?? .zero }
    var hasSucceeded: Bool { tries.contains(where: \.hasSucceeded) }
}

/// A person's answer to the incident of a firing that they had seen.
final class Answer {
    enum Kind: Equatable {
        case acknowledgement, resolution
        case snooze(Duration)
    }

    let kind: Kind
    let user: String
    let seen: Notice
    let request: Request
    /// Since when the incident has been as was asked for, by the reply. It is earlier than the request if somebody else
    /// had acknowledged it, and nil if the answer did not take effect.
    var inEffectSince: Duration?
    /// The reply was a 404, so nothing was stored.
    var wasRefused = false

    init(_ kind: Kind, by user: String, seen: Notice, request: Request) {
        self.kind = kind
        self.user = user
        self.seen = seen
        self.request = request
    }
}

final class SilenceRecord {
    let period: Range<Duration>
    /// Nil matches every key.
    let key: String?
    let request: Request
    var id: String?
    var endings: [Request] = []

    init(period: Range<Duration>, key: String?, request: Request) {
        self.period = period
        self.key = key
        self.request = request
    }
}

/// The requests that have turned something on or off, such as a membership or a device.
final class Toggle {
    var changes: [(isOn: Bool, request: Request)] = []
}

/// All that was said about one key of one topic.
final class KeyRecord {
    let key: String
    var notices: [Notice] = []
    var answers: [Answer] = []

    init(key: String) { self.key = key }

    var firings: [Notice] { notices.filter { $0.priority != nil } }
    var possibleAnswers: [Answer] { answers.filter { !$0.wasRefused } }
    var resolutions: [Notice] { notices.filter { $0.priority == nil } }
}

final class TopicRecord {
    /// Firings page from this priority up.
    static let pagingPriority = 4
    static let repeatInterval = Duration.seconds(5)

    let id: String
    let owner: String
    let keys: [KeyRecord]
    var acknowledgementTimeout: Duration?
    /// For each user whom an escalation step names, how long after the firing it does so.
    var stepDelays: [String: Duration] = [:]
    var memberships: [String: Toggle] = [:]
    var silences: [SilenceRecord] = []

    init(id: String, owner: String, keys: [String]) {
        self.id = id
        self.owner = owner
        self.keys = keys.map(KeyRecord.init)
    }

    func silences(of key: KeyRecord) -> [SilenceRecord] { silences.filter { $0.key == nil || $0.key == key.key } }
}

/// A visible push, as the provider got it.
struct PushRecord {
    let at: Duration
    let machine: Int
    let user: String
    let topicID: String
    let key: String?
    let title: String
    let body: String
    let isRepeat: Bool
    /// Its priority is high enough to make a sound.
    let isAudible: Bool
    let isStormSummary: Bool

    /// Whether it sums up a storm, and names something that has this text or says that there is more.
    func sumsUp(_ text: String) -> Bool {
        isStormSummary && title.hasSuffix("open") && (body.contains(text) || body.hasSuffix("more."))
    }
}

/// A reply that showed a user something of a topic, or let them change it.
struct Sighting {
    let request: Request
    let user: String
    let topicID: String
    let what: String
}

/// What the clients asked for and saw, and when the cluster was sound. The checkers read nothing else.
final class Ledger {
    /// In a sound cluster, every node has a write and has acted on it after this long.
    static let spreadTime = Duration.milliseconds(500)

    var topics: [TopicRecord] = []
    /// By the name of the user, who has one device.
    var devices: [String: Toggle] = [:]
    /// Pages that nobody answers or that reach nobody, each with the manager who must be told.
    var lostPages: [(notice: Notice, manager: String)] = []
    var pushes: [PushRecord] = []
    var sightings: [Sighting] = []
    /// The times in which no fault was present and the nodes had recovered from the last.
    var calms: [Range<Duration>] = []
    /// The times in which a push could still be waiting to be tried again, after its provider had failed.
    var pushDelays: [Range<Duration>] = []
    /// When a node was given an old disk, and so forgot what it had known.
    var restores: [Duration] = []
    /// When a node first went by a wrong time. Stamps may be out of order from then on.
    var timeWentWrongAt: Duration?

    /// Whether, at that time, every node had whatever the request has stored.
    func isKnown(_ request: Request, at time: Duration) -> Bool {
        guard let end = request.endedAt else { return false }
        let since = max(end, restores.last { $0 <= time } ?? .zero)
        return calms.contains { max($0.lowerBound, since) + Self.spreadTime <= min($0.upperBound, time) }
    }

    func isKnown(_ notice: Notice, at time: Duration) -> Bool {
        notice.tries.contains { $0.hasSucceeded && isKnown($0, at: time) }
    }

    func wasTimeRight(until time: Duration) -> Bool { timeWentWrongAt.map { time < $0 } ?? true }

    /// Whether a request must count as earlier than a notice: the notice's node knew of it, or true clocks say so.
    func precedes(_ request: Request, _ notice: Notice) -> Bool {
        guard let end = request.endedAt else { return false }
        if notice.tries.allSatisfy({ isKnown(request, at: $0.startedAt) }) { return true }
        let lastEnd = notice.tries.map { $0.endedAt ?? .seconds(Int32.max) }.max() ?? .zero
        return request.hasSucceeded && wasTimeRight(until: lastEnd) && end + .seconds(1) <= notice.startedAt
    }

    /// A notice that was sent again counts at its first place, which only true clocks can tell from the others.
    func precedes(_ earlier: Notice, _ later: Notice) -> Bool {
        if earlier.tries.allSatisfy({ precedes($0, later) }) { return true }
        guard let first = earlier.tries.first(where: \.hasSucceeded), precedes(first, later) else { return false }
        return earlier.tries.allSatisfy { request in
            request === first || isKnown(first, at: request.startedAt)
                || request.endedAt.map(wasTimeRight) ?? false
        }
    }

    func isSurelyMember(_ user: String, of topic: TopicRecord, during period: ClosedRange<Duration>) -> Bool {
        user == topic.owner || isSurely(true, topic.memberships[user], during: period)
    }

    /// Whether every node must have had a toggle in that position during the whole of a period.
    func isSurely(_ isOn: Bool, _ toggle: Toggle?, during period: ClosedRange<Duration>) -> Bool {
        let changes = toggle?.changes.filter { $0.request.startedAt <= period.upperBound } ?? []
        let opposites = changes.filter { $0.isOn != isOn }
        if !isOn, opposites.isEmpty { return true }
        return changes.contains { change in
            let request = change.request
            return change.isOn == isOn && request.hasSucceeded && isKnown(request, at: period.lowerBound)
                && isKnown(request, at: period.upperBound)
                && opposites.allSatisfy { isKnown($0.request, at: request.startedAt) }
        }
    }
}

/// A broken promise, and the checker that saw it.
package struct BrokenPromise: Error, CustomStringConvertible {
    enum Checker: String {
        case access, page, quiet, report, feed, driver
    }

    package let description: String

    init(_ checker: Checker, _ detail: String) { description = "\(checker): \(detail)" }
}

extension Duration {
    /// Such as `12.25 s`.
    var inSeconds: String { "\(self / .seconds(1)) s" }
}
