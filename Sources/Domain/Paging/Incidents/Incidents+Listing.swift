import TocsinAccounts
import TocsinCrypto
import TocsinEventLoop
import TocsinModel
import TocsinRecords
import TocsinReplication
import TocsinTopics

extension Incidents {
    /// How many events of a topic one request reads at a time, and in all, to find its resolved incidents.
    static let eventPageSize = 500
    static let eventPageLimit = 20

    /// The incidents of one topic, or for nil of all that the caller can see, newest first.
    ///
    /// Those that go on come from their replicas' memory. Resolved ones are found by the events that opened them, so a
    /// page may be short and still have a next.
    package func page(in reference: String?, states: Set<Incident.State>, for caller: Caller, page: String?, limit: Int)
        async throws(Problem) -> Page<Incident>
    {
        let ids = try await topics.ids(of: reference, for: caller, toDo: .read)
        let start = try page.map(Self.position) ?? IncidentPosition()
        // Nil for one that has yet to be read.
        var found: [String: (position: IncidentPosition, incident: Incident?)] = [:]
        // Nothing is known of some topic beyond it.
        var horizon: IncidentPosition?
        for topic in states.contains(.resolved) ? ids : [] {
            let (openings, end) = try await openings(in: topic, before: start, limit: limit + 1)
            for position in openings { found[position.id] = (position, nil) }
            horizon = [horizon, end].compactMap(\.self).max()
        }
        for (owner, topics) in Dictionary(grouping: ids, by: \.owner) where states != [.resolved] {
            let request = LiveIncidentsRequest(
                owner: owner, topics: topics, states: states.map(\.rawValue), before: start, limit: limit + 1)
            for incident in try await records.send(request).value { found[incident.id] = (incident.position, incident) }
        }
        let sorted = found.values.filter { $0.position >= horizon ?? $0.position }.sorted { $0.position > $1.position }
        let shown = Array(sorted.prefix(limit))
        let incidents = try await CoreActor.map(shown) { [records] item throws(Problem) -> Incident? in
            guard item.incident == nil, let id = IncidentID(item.position.id) else { return item.incident }
            let incident = try await records.send(IncidentRequest(id: id))?.value
            return incident?.state == .resolved ? incident : nil
        }
        let next = sorted.count > limit ? shown.last?.position : horizon
        return Page(items: incidents.compactMap(\.self), next: next.map { Base64.encodeURL($0.wireBytes) })
    }

    /// The newest incidents that a topic has opened. `end` is where the reading stopped, if it did before they were found.
    private func openings(in topic: TopicID, before start: IncidentPosition, limit: Int) async throws(Problem) -> (
        found: [IncidentPosition], end: IncidentPosition?
    ) {
        var found: [IncidentPosition] = []
        var bound = HistoryQuery.Bound(stamp: Stamp(time: start.openedAt + 1))
        for _ in 0..<Self.eventPageLimit {
            let page = try await records.page(
                of: Kinds.incidentEvent, of: topic, before: bound, isDescending: true, limit: Self.eventPageSize)
            for row in page.rows {
                guard case .message = row.value.action, let incident = row.incident, incident.count == 1 else {
                    continue
                }
                if incident.position < start { found.append(incident.position) }
            }
            guard let next = page.next else { return (found, nil) }
            // Those of one millisecond are ordered by id, so all of them must have been read.
            if found.count(where: { $0.openedAt > next.stamp.time }) >= limit { return (found, nil) }
            bound = next
        }
        return (found, IncidentPosition(openedAt: min(bound.stamp.time + 1, start.openedAt), id: ""))
    }

    private static func position(_ token: String) throws(Problem) -> IncidentPosition {
        guard let bytes = Base64.decodeURL(token), let position = try? IncidentPosition(wireBytes: bytes),
            position.wireBytes == bytes
        else { throw .invalid("page", "\"page\" must be the \"next\" of an earlier reply, unchanged.") }
        return position
    }
}
