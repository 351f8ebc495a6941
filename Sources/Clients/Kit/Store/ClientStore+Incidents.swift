import TocsinModel
import TocsinSQLite

extension ClientStore {
    /// How long the feed is given to bring an incident after something has happened to it, in milliseconds.
    static let incidentDelay: Int64 = 60_000

    /// An incident that came before its topic is not shown until the topic comes.
    func incident(_ id: String) throws -> StoredIncident? {
        try file.read {
            let found = try database.first(
                """
                SELECT coalesce(replies.json, incidents.json), topics.json, incidents.version
                FROM incidents JOIN topics ON topics.id = topic AND topics.json IS NOT NULL
                LEFT JOIN replies ON replies.id = incidents.id AND replies.version = incidents.version
                    AND state != 'resolved'
                WHERE incidents.id = ? AND expires > ?
                """, .text(id), .integer(clusterTime)
            ) { (incident: try $0.value(0) as Incident, topic: try $0.value(1) as Topic, version: $0.text(2)) }
            guard let found else { return nil }
            var incident = found.incident
            let waiting = try waitingActions(on: incident)
            for action in waiting { action.preview(on: &incident, by: try self[.session]?.user) }
            return StoredIncident(
                incident: incident, topicName: found.topic.alias ?? found.topic.name,
                waitingActions: waiting.map(\.action), version: found.version)
        }
    }

    /// Newest first.
    func incidents(in topicID: String?, states: Set<Incident.State>, limit: Int) throws -> [StoredIncident] {
        // What was done here may have moved an incident into one of the states, or out of it.
        let candidates = try database.query(
            """
            SELECT id FROM incidents WHERE (?1 IS NULL OR topic = ?1) AND id IN (
                SELECT id FROM incidents WHERE state IN (SELECT value FROM json_each(?2))
                UNION SELECT id FROM incidents WHERE state IN ('open', 'acknowledged', 'snoozed'))
            ORDER BY opened DESC, id DESC
            """, .optional(topicID), .text(String(decoding: JSON.encode(states.map(\.rawValue)), as: UTF8.self))
        ) { $0.text(0) }
        var found: [StoredIncident] = []
        for id in candidates {
            guard found.count < limit else { break }
            if let entry = try incident(id), states.contains(entry.incident.state) { found.append(entry) }
        }
        return found
    }

    /// Records an item's action for each of its incidents, within the caller's transaction.
    func addActions(_ action: IncidentAction, of item: OutboxItem, at position: SQLValue) throws {
        let time = Timestamp(milliseconds: item.createdAt.milliseconds + clockOffset)
        for seen in item.incidents ?? [] {
            try database.run(
                "INSERT OR IGNORE INTO actions VALUES (?, ?, ?)", .text(seen.id), position,
                .blob(JSON.encode(WaitingAction(action: action, seen: seen, at: time))))
        }
    }

    /// The incidents that an item has yet to act on.
    func unsentIncidents(of item: OutboxItem) throws -> [SeenIncident] {
        try file.read {
            try database.query(
                "SELECT json FROM actions WHERE item = (SELECT position FROM outbox WHERE id = ?)", .text(item.id)
            ) { (try $0.value(0) as WaitingAction).seen }
        }
    }

    /// Records that a node has taken an item's action, and shows its replies until the feed brings those incidents.
    ///
    /// - Parameter versions: The version that each incident had here when the request was made.
    func confirm(_ item: OutboxItem, replies: [Incident], versions: [String: String]) throws {
        try file.write {
            for var reply in replies {
                try database.run(
                    "DELETE FROM actions WHERE incident = ? AND item = (SELECT position FROM outbox WHERE id = ?)",
                    .text(reply.id), .text(item.id))
                guard let version = versions[reply.id] else { continue }
                reply.timeline = nil
                reply.next = nil
                try database.run(
                    "REPLACE INTO replies VALUES (?, ?, ?, ?)", .text(reply.id), .text(version), .integer(now()),
                    .blob(JSON.encode(reply)))
            }
        }
    }

    /// A reply has no version, and may have come from a node that lags, so the feed has the last word.
    func forgetOldReplies() throws {
        try database.run(
            "DELETE FROM replies WHERE abs(? - stored) > ?", .integer(now()), .integer(Self.incidentDelay))
    }

    /// In the order of the outbox. An acknowledgement of the incident's latest message counts as one.
    private func waitingActions(on incident: Incident) throws -> [WaitingAction] {
        try database.query(
            """
            SELECT item, json FROM actions WHERE incident = ?
            UNION ALL SELECT item, NULL FROM marks WHERE id = ? AND kind = 'ack' AND item IS NOT NULL ORDER BY item
            """, .text(incident.id), .text(incident.messageId)
        ) { row in
            try row.optionalValue(1)
                ?? WaitingAction(
                    action: .acknowledge, seen: SeenIncident(id: incident.id, messageId: incident.messageId),
                    at: Timestamp(milliseconds: clusterTime))
        }
    }
}
