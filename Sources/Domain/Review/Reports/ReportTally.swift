import TocsinDispatch
import TocsinModel
import TocsinPaging
import TocsinRecords
import TocsinReplication
import TocsinUnicode

/// Counts what the events of a period say. It keeps no event, and reads no clock.
struct ReportTally {
    static let titleByteLimit = 120

    /// What has become of an incident that was opened in the period.
    struct Outcome {
        var openedAt: UnixMilliseconds = 0
        var firstAnswer: (at: UnixMilliseconds, by: Person?)?
        var resolvedAt: UnixMilliseconds?
        /// Nobody ended it: it was idle for as long as its topic keeps anything.
        var wasForgotten = false
        var hasRunOut = false
        fileprivate var version: UInt128 = 0
    }

    struct Pages {
        var count = 0
        var nightCount = 0
    }

    struct PersonPages {
        var pages = Pages()
        var nights: Set<Int64> = []
        var incidentCount = 0
    }

    struct Noise {
        let key: String
        var title = ""
        var messageCount = 0
        var pageCount = 0
    }

    private struct EventID: Hashable {
        let key: IncidentKey
        let id: String
    }

    let period: ReportPeriod
    private(set) var outcomes: [IncidentID: Outcome] = [:]
    private(set) var pagesByTopic: [TopicID: Pages] = [:]
    private(set) var pagesByDay: [Int64: Pages] = [:]
    private(set) var pagesByPerson: [UserID: PersonPages] = [:]
    private(set) var unnamedPageCount = 0
    private(set) var noise: [IncidentKey: Noise] = [:]
    /// Two nodes may both have written one message or page.
    private var counted: Set<EventID> = []
    /// The other numbers of incidents that two sides of a split both opened.
    private var joined: Set<IncidentID> = []
    private var paged: [IncidentID: Set<UserID>] = [:]
    /// Those whose step was skipped, for whom an incident's repeats ring nowhere.
    private var skipped: [IncidentID: Set<UserID>] = [:]

    init(period: ReportPeriod) { self.period = period }

    /// A topic's events must come in the order of their stamps.
    mutating func add(_ event: IncidentEvent, of key: IncidentKey) {
        guard let incident = event.incident, period.contains(event.at) else { return }
        let id = IncidentID(key, generation: incident.generation)
        follow(incident, as: id, after: event)
        guard event.id.isEmpty || counted.insert(EventID(key: key, id: event.id)).inserted else { return }
        if let text = incident.key {
            if noise[key] == nil { noise[key] = Noise(key: text) }
            if incident.resolvedAt == nil { noise[key]?.title = incident.title.cut(toByteCount: Self.titleByteLimit) }
        }
        if case .message(let facts) = event.action {
            noise[key]?.messageCount += 1
            count(facts.call, for: incident, as: id, at: event.at)
        } else if case .paged(let call) = event.action {
            count(call, for: incident, as: id, at: event.at)
        } else if case .becameReachable = event.action {
            skipped[id] = nil
        }
    }

    private mutating func follow(_ incident: IncidentRecord, as id: IncidentID, after event: IncidentEvent) {
        for generation in incident.otherGenerations {
            let other = IncidentID(id.key, generation: generation)
            joined.insert(other)
            outcomes[other] = nil
        }
        guard period.contains(incident.openedAt), !joined.contains(id) else { return }
        var outcome = outcomes[id] ?? Outcome()
        if let answer = incident.answer, answer.at < outcome.firstAnswer?.at ?? .max {
            outcome.firstAnswer = (answer.at, answer.by)
        }
        if incident.paging.hasRunOut { outcome.hasRunOut = true }
        if case .resolved = event.action, event.by == nil { outcome.wasForgotten = true }
        if event.version >= outcome.version {
            outcome.version = event.version
            outcome.openedAt = incident.openedAt
            outcome.resolvedAt = incident.resolvedAt
        }
        outcomes[id] = outcome
    }

    /// Good news is no page, and nor is the one quiet push of a minor incident.
    private mutating func count(
        _ call: PageCall, for incident: IncidentRecord, as id: IncidentID, at time: UnixMilliseconds
    ) {
        guard incident.resolvedAt == nil else { return }
        var people = Set(call.named)
        for step in call.steps {
            if step.isSkipped { skipped[id, default: []].formUnion(step.users) } else { people.formUnion(step.users) }
        }
        skipped[id]?.subtract(people)
        var unnamedCount = 0
        if call.isForAll {
            people.formUnion(Set(incident.paging.called).subtracting(skipped[id] ?? []))
            if incident.priority >= Ladder.urgentPriority || incident.paging.intervalSeconds != nil {
                people.formUnion(call.subscribers)
                unnamedCount = max(0, call.subscriberCount - call.subscribers.count)
            }
        }
        let total = people.count + unnamedCount
        guard total > 0 else { return }
        let night = period.night(of: time)
        pagesByTopic[id.key.topic, default: Pages()].add(total, isNight: night != nil)
        pagesByDay[period.day(of: time), default: Pages()].add(total, isNight: night != nil)
        noise[id.key]?.pageCount += total
        unnamedPageCount += unnamedCount
        for person in people {
            pagesByPerson[person, default: PersonPages()].pages.add(1, isNight: night != nil)
            if let night { pagesByPerson[person]?.nights.insert(night) }
            if paged[id, default: []].insert(person).inserted { pagesByPerson[person]?.incidentCount += 1 }
        }
    }
}

extension ReportTally.Pages {
    mutating func add(_ pageCount: Int, isNight: Bool) {
        count += pageCount
        if isNight { nightCount += pageCount }
    }
}
