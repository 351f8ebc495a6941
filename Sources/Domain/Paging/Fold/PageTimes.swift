import TocsinModel
import TocsinRecords
import TocsinReplication

/// When an open incident next has to do something, if nothing happens first.
struct PageTimes {
    /// A page that is no later than this counts as made on time, so that repeats do not drift.
    static let punctuality: Int64 = 1000
    /// A step and a repeat that fall due this close together are one page.
    static let mergePeriod: Int64 = 2000
    /// How long the last step's people have to answer an incident that does not repeat.
    static let lastStepGrace: Int64 = 300_000

    /// A page to everybody: a repeat, or one that is owed.
    private(set) var forAll: UnixMilliseconds?
    private(set) var step: UnixMilliseconds?
    private(set) var runOut: UnixMilliseconds?

    /// The incident must be neither answered nor silenced.
    init(of incident: IncidentRecord) {
        let paging = incident.paging
        var lastStep: UnixMilliseconds?
        if let start = paging.escalationStart, let seconds = paging.stepSeconds.last {
            step = paging.stepSeconds.dropFirst(paging.stepsDone).first.map { start + $0 * 1000 }
            lastStep = start + seconds * 1000
        }
        if let interval = paging.intervalSeconds {
            let due = paging.lastPagedAt + interval * 1000
            if due <= paging.repeatsUntil { forAll = due }
            if let due = forAll, let step, step > due, step - due <= Self.mergePeriod { forAll = step }
            runOut = max(paging.repeatsUntil + Self.punctuality, (lastStep ?? 0) + interval * 1000)
        } else if incident.pages {
            runOut = max(lastStep ?? 0, paging.lastPagedAt) + Self.lastStepGrace
        }
        forAll = paging.owedAt ?? forAll
        if paging.hasRunOut { runOut = nil }
    }

    var nextPage: UnixMilliseconds? { [forAll, step].compactMap(\.self).min() }
}

extension IncidentRecord {
    var state: Incident.State {
        if resolvedAt != nil { return .resolved }
        guard let answer else { return .open }
        return answer.isSnooze ? .snoozed : .acknowledged
    }

    /// Why nobody is paged at present, if nobody is.
    var hush: Hush? {
        switch state {
        case .resolved: .resolved
        case .acknowledged: .acknowledged
        case .snoozed: .snoozed
        case .open: silencedUntil == nil ? nil : .silenced
        }
    }

    var nextPageAt: UnixMilliseconds? {
        guard resolvedAt == nil else { return nil }
        if let answer { return answer.until.map { max($0, silencedUntil ?? 0) } }
        return silencedUntil ?? PageTimes(of: self).nextPage
    }

    /// The incident as clients see it.
    func shown(in key: IncidentKey, expiry: UnixMilliseconds?) -> Incident {
        func timestamp(_ time: UnixMilliseconds?) -> Timestamp? { time.map(Timestamp.init(milliseconds:)) }
        var incident = Incident(
            id: IncidentID(key, generation: generation).description, topicId: key.topic.description, key: self.key,
            title: title, priority: priority, state: state, openedAt: Timestamp(milliseconds: openedAt),
            messageId: messageID, count: messageCount)
        incident.nextPageAt = timestamp(nextPageAt)
        incident.assignee = assignee
        incident.resolvedAt = timestamp(resolvedAt)
        incident.expiresAt = timestamp(expiry)
        if let answer, !answer.isSnooze {
            incident.acknowledgedBy = answer.by
            incident.acknowledgedAt = timestamp(answer.at)
        }
        if isFlapping { incident.flapping = true }
        guard resolvedAt == nil else { return incident }
        incident.silencedUntil = timestamp(silencedUntil)
        if state == .snoozed { incident.snoozedUntil = timestamp(answer?.until) }
        if state == .open, paging.hasRunOut { incident.unanswered = true }
        if state == .open, paging.hasReachedNobody { incident.unreachable = true }
        return incident
    }
}

extension IncidentEvent {
    /// What the event says that its incident has come to. Nil if it says nothing of one.
    package var incident: IncidentRecord? {
        if case .restated(let incident) = action { return incident }
        return !isOutside && result.incident?.generation == generation ? result.incident : nil
    }
}

extension Row<TopicID, EventName, IncidentEvent> {
    /// What clients are told of the event's incident. The greatest `IncidentEvent.version` is the latest word.
    package var incident: Incident? { value.incident?.shown(in: name.key(in: owner), expiry: expiry) }
}
