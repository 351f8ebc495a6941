import TocsinCluster
import TocsinModel
import TocsinRecords
import TocsinReplication

/// One key's events in the order in which they count. It is the same in whatever order they arrived.
///
/// An event comes after all that its replica had seen. Time decides only between events that did not see each other,
/// and a time that was found to lie in the future decides nothing.
struct EventOrder {
    private(set) var events: [IncidentEvent] = []
    /// For each event whose time was wrong, when that was first noticed.
    private var corrections: [Dot: UnixMilliseconds] = [:]

    init(_ unordered: [IncidentEvent]) {
        for event in unordered {
            guard case .clockCorrected(let dot) = event.action else { continue }
            corrections[dot] = min(corrections[dot] ?? .max, event.at)
        }
        // Each process made its events one after another, so the order is a merge of their chains.
        let unique = Dictionary(unordered.map { ($0.dot, $0) }) { first, _ in first }.values
        var chains = Dictionary(grouping: unique, by: \.dot.origin).values.map { $0.sorted { $0.dot > $1.dot } }
        while !chains.isEmpty {
            let heads = chains.compactMap(\.last)
            let ready = heads.indices.filter { index in
                !heads.contains { $0.dot != heads[index].dot && heads[index].seen.covers($0.dot) }
            }
            let candidates = ready.isEmpty ? Array(heads.indices) : ready
            guard let next = candidates.min(by: { rank(of: heads[$0]) < rank(of: heads[$1]) }) else { return }
            events.append(chains[next].removeLast())
            if chains[next].isEmpty { chains.remove(at: next) }
        }
    }

    func time(of event: IncidentEvent) -> UnixMilliseconds { corrections[event.dot] ?? event.at }

    /// Folds the events. A request that was sent twice counts once, at its first place.
    ///
    /// It begins from the result of the last event that had seen all before it, so history that has expired or was not
    /// read makes no difference.
    ///
    /// - Parameter earlier: Events that come before these, and are not among them.
    /// - Returns: The state, and the events that it takes in. Nil if none of these had seen all of `earlier`.
    func fold(after earlier: Heads = Heads()) -> (state: KeyState, seen: Heads)? {
        let base = baseIndex(after: earlier)
        guard base != nil || earlier.isEmpty else { return nil }
        var state = base.map { events[$0].result } ?? KeyState()
        var seen = base.map { events[$0].seen } ?? Heads()
        var ids: Set<String> = []
        for (index, event) in events.enumerated() {
            let isFirstOfItsID = event.id.isEmpty || ids.insert(event.id).inserted
            if index > base ?? -1, isFirstOfItsID, !seen.covers(event.dot) { state.apply(event, at: time(of: event)) }
            if index >= base ?? 0 { seen.advance(to: event.dot) }
        }
        return (state, seen)
    }

    private func baseIndex(after earlier: Heads) -> Int? {
        let correctors = events.filter { if case .clockCorrected = $0.action { true } else { false } }
        var before = earlier
        var base: Int?
        for (index, event) in events.enumerated() {
            let hasSeenAll = event.seen.covers(before)
            before.advance(to: event.dot)
            // A result that was made with a wrong time, and before its correction, is wrong too.
            let isSound = correctors.allSatisfy { corrector in
                guard case .clockCorrected(let dot) = corrector.action, before.covers(dot) else { return true }
                return event.seen.covers(corrector.dot)
            }
            if hasSeenAll, isSound { base = index }
        }
        return base
    }

    private func rank(of event: IncidentEvent) -> (UnixMilliseconds, Dot) {
        guard let corrected = corrections[event.dot] else { return (event.at, event.dot) }
        // In doubt, a firing counts as late and anything else as early, so that no page is lost.
        if case .message(let facts) = event.action, facts.state != .resolved { return (corrected, event.dot) }
        return (.min, event.dot)
    }
}
