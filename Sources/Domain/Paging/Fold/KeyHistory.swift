import TocsinRecords
import TocsinReplication

/// What a replica knows of one key: its state, and enough of its latest events to take in one that comes late.
struct KeyHistory: Sendable {
    static let recentLimit = 8

    private(set) var state = KeyState()
    /// The events that the state takes in.
    private(set) var seen = Heads()
    private(set) var recent: [IncidentEvent] = []
    /// Incidents of which clients' latest word is wrong, since it came from a replica that had not seen everything.
    private(set) var misstated: [IncidentRecord] = []
    private var depth: Int64 = 0
    /// Events that the state takes in, and that are no longer in `recent`.
    private var dropped = Heads()

    init() {}

    /// The events may be in any order, and some may be there twice.
    init(_ events: [IncidentEvent]) { _ = refold(events) }

    /// The latest event whose time is after `limit` and has not been corrected.
    func event(datedAfter limit: UnixMilliseconds) -> Dot? {
        recent.last { event in
            event.at > limit && !recent.contains { $0.action == .clockCorrected(event.dot) }
        }?.dot
    }

    /// Makes the next event, which has seen everything here, and takes it in.
    ///
    /// - Parameters:
    ///   - draft: It needs its dot, time, action and, but for a message, its generation.
    ///   - makeCall: For a message that is pushed, gives its `call`, which depends on what it makes of the incident.
    mutating func append(
        _ draft: consuming IncidentEvent, calling makeCall: (IncidentRecord) -> PageCall? = { _ in nil }
    ) -> (event: IncidentEvent, outcome: MessageOutcome?) {
        var event = consume draft
        depth += 1
        event.seen = seen
        event.depth = depth
        if case .message = event.action {
            event.generation = state.openIncident?.generation ?? state.nextGeneration(at: event.at)
        }
        let outcome = state.apply(event, at: event.at)
        event.wasHushed = outcome?.hush != nil
        if outcome?.isInIncident == false {
            event.isOutside = true
            event.generation = state.lastGeneration
        }
        if outcome?.hush == nil, case .message(var facts) = event.action,
            let call = state.openIncident.flatMap(makeCall)
        {
            state.incident?.recordPush(calling: call, at: event.at)
            facts.call = call
            event.action = .message(facts)
        }
        event.result = state
        note(event)
        return (event, outcome)
    }

    /// Returns false if it cannot tell where the event belongs. The history must then be made anew from all events.
    mutating func add(_ event: IncidentEvent) -> Bool {
        if seen.covers(event.dot) {
            // It may be known only from another's result, and then it can change the order of those that follow.
            let isBehindAll = dropped.covers(event.dot) && recent.allSatisfy(followsAllDropped)
            return isBehindAll || recent.contains { $0.dot == event.dot }
        }
        if case .clockCorrected = event.action { return false }
        guard event.seen.covers(seen) else {
            let events = recent + [event]
            return events.allSatisfy(followsAllDropped) && refold(events)
        }
        // It may have seen events that have yet to come here. They are in its result.
        if event.seen != seen {
            dropped = event.seen
            recent = []
        }
        adopt(event)
        return true
    }

    /// An event that had not seen a dropped one may belong before it, or be its retry. A correction may move one.
    private func followsAllDropped(_ event: IncidentEvent) -> Bool {
        if case .clockCorrected = event.action { return false }
        return event.seen.covers(dropped)
    }

    private mutating func adopt(_ event: IncidentEvent) {
        state = event.result
        seen = event.seen
        depth = max(depth, event.depth)
        note(event)
    }

    /// Notes an event whose result is the state.
    private mutating func note(_ event: IncidentEvent) {
        seen.advance(to: event.dot)
        if !misstated.isEmpty, event.incident != nil { misstated.removeAll { $0.generation == event.generation } }
        recent.append(event)
        trim()
    }

    private mutating func refold(_ events: [IncidentEvent]) -> Bool {
        let order = EventOrder(events)
        guard let folded = order.fold(after: dropped) else { return false }
        state = folded.state
        seen = folded.seen
        depth = events.reduce(depth) { max($0, $1.depth) }
        recent = order.events
        findMisstated()
        trim()
        return true
    }

    private mutating func findMisstated() {
        let statements = Dictionary(grouping: recent.filter { $0.incident != nil }, by: \.generation)
        misstated.removeAll { statements[$0.generation] != nil }
        for (generation, events) in statements.sorted(by: { $0.key < $1.key }) {
            let told = events.sorted { $0.version < $1.version }.compactMap(\.incident)
            guard let latest = told.last else { continue }
            if let current = state.incident, current.generation == generation {
                if latest != current { misstated.append(current) }
            } else if latest.resolvedAt == nil {
                // It was resolved elsewhere, or it goes on under another number.
                var ended = told.last { $0.resolvedAt != nil } ?? latest
                ended.resolvedAt = ended.resolvedAt ?? state.lastMessageAt
                misstated.append(ended)
            }
        }
    }

    private mutating func trim() {
        let excess = recent.count - Self.recentLimit
        guard excess > 0 else { return }
        for event in recent[..<excess] { dropped.advance(to: event.dot) }
        recent.removeFirst(excess)
    }
}
