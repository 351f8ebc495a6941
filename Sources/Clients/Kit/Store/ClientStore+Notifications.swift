import TocsinModel
import TocsinSQLite

extension ClientStore {
    /// An older message gets no notification, as it would get no push.
    static let notificationAge = Int64.day

    struct DueMessage {
        let id: String
        let due: Due
    }

    /// The messages that await a decision and whose topics have come, the most urgent first and then the latest.
    func dueMessages() throws -> [DueMessage] {
        try file.read {
            try database.query(
                """
                SELECT messages.id, due FROM messages INDEXED BY messages_due JOIN topics ON topics.id = topic
                WHERE due ORDER BY json_extract(CAST(messages.json AS TEXT), '$.priority') DESC, created DESC,
                    messages.version DESC
                """
            ) { DueMessage(id: $0.text(0), due: Due(rawValue: $0.integer(1)) ?? .synced) }
        }
    }

    /// The cursor up to which every message has had its notification, or needs none.
    func presentedCursor() throws -> String? {
        try file.write {
            let isAnyDue = try database.first("SELECT 1 FROM messages WHERE due LIMIT 1") { _ in true } ?? false
            return isAnyDue ? nil : try feed.cursor
        }
    }

    /// Returns nil if the message needs no notification.
    func notification(for id: String) throws -> LocalNotification? {
        try file.read {
            guard let message = try message(id)?.message, let topic = try topic(id: message.topicId), topic.subscribed,
                message.createdAt.milliseconds > clusterTime - Self.notificationAge, try !wasShown(id),
                try !isAnswered(id, in: topic.id), try laterMessages(replacing: id).isEmpty
            else { return nil }
            if let incident = try incident(including: id),
                incident.flapping == true || isQuiet(incident, about: message)
            {
                return nil
            }
            return LocalNotification(message: message, topic: topic)
        }
    }

    /// Whether a message has come ahead of its answered incident. Only the incident can say if something got worse.
    ///
    /// Such a message stays due. No receipt covers it meanwhile, so the server pushes it if it pages.
    func awaitsIncident(_ id: String) throws -> Bool {
        try file.read {
            guard let message = try message(id)?.message, let incidentID = message.incidentId,
                message.createdAt.milliseconds > clusterTime - Self.incidentDelay,
                let incident = try incident(incidentID)?.incident
            else { return false }
            return try isQuiet(incident, about: message) && self.incident(including: id) == nil
        }
    }

    /// Whether a message's notification is to go. While its incident pages, only an answer to the incident removes it.
    func isSettled(_ id: String, in topicID: String) throws -> Bool {
        try file.read {
            if let message = try message(id)?.message, let incident = try incident(including: id) {
                if isQuiet(incident, about: message) { return true }
                if incident.nextPageAt != nil { return false }
            }
            return try isAnswered(id, in: topicID)
        }
    }

    /// Whether a repeat of a page has been overtaken by an answer.
    ///
    /// - Parameter isCurrent: The store is in step. Otherwise its answer may have lapsed, unless that has yet to be sent.
    func isRepeatAnswered(_ id: String, isCurrent: Bool) throws -> Bool {
        try file.read {
            guard let entry = try message(id) else { return false }
            guard let incidentID = entry.message.incidentId, let stored = try incident(incidentID) else {
                return entry.acknowledgement != nil
            }
            guard isCurrent || !stored.waitingActions.isEmpty else { return false }
            return try incident(including: id).map { isQuiet($0, about: entry.message) } ?? false
        }
    }

    /// Whether a message is read, acknowledged or gone. One that has yet to come is not.
    func isAnswered(_ id: String, in topicID: String) throws -> Bool {
        try file.read {
            try database.first(
                """
                SELECT EXISTS (SELECT 1 FROM marks WHERE id = ?1 AND json IS NOT NULL)
                    OR EXISTS (SELECT 1 FROM messages WHERE id = ?1 AND (json IS NULL OR expires <= ?3))
                    OR EXISTS (SELECT 1 FROM topics WHERE id = ?2 AND json IS NULL)
                """, .text(id), .text(topicID), .integer(clusterTime)
            ) { $0.integer(0) == 1 } ?? false
        }
    }

    /// The ids of the latest few that have the message's topic and key. A page gives way only within its own incident.
    func laterMessages(replacing id: String) throws -> [String] {
        try file.read {
            try database.query(
                """
                SELECT later.id FROM messages AS this CROSS JOIN messages AS later INDEXED BY messages_by_key
                WHERE this.id = ? AND later.topic = this.topic AND later.key = this.key
                    AND later.created >= this.created AND (later.created, later.version) > (this.created, this.version)
                    AND (json_extract(CAST(this.json AS TEXT), '$.incidentId') IS NULL
                        OR json_extract(CAST(this.json AS TEXT), '$.state') = 'resolved'
                        OR json_extract(CAST(this.json AS TEXT), '$.incidentId')
                            = json_extract(CAST(later.json AS TEXT), '$.incidentId'))
                ORDER BY later.created DESC LIMIT 16
                """, .text(id)
            ) { $0.text(0) }
        }
    }

    func wasShown(_ id: String) throws -> Bool {
        try file.read { try database.first("SELECT 1 FROM shown WHERE id = ?", .text(id)) { _ in true } ?? false }
    }

    /// Records that messages have been shown, and that others need not be.
    func recordNotifications(shown: [String], skipped: [String] = []) throws {
        guard !shown.isEmpty || !skipped.isEmpty else { return }
        try file.write {
            for id in shown {
                try database.run("INSERT OR IGNORE INTO shown VALUES (?, ?)", .text(id), .integer(now()))
            }
            for id in shown + skipped {
                try database.run("UPDATE messages SET due = 0 WHERE id = ? AND due", .text(id))
            }
        }
    }

    /// A message's incident, if what the store has of it takes that message into account.
    private func incident(including messageID: String) throws -> Incident? {
        guard let entry = try message(messageID), let id = entry.message.incidentId,
            let incident = try incident(id)?.incident, let latest = try message(incident.messageId)
        else { return nil }
        return entry.isAfter(latest) ? nil : incident
    }

    private func isQuiet(_ incident: Incident, about message: Message) -> Bool {
        if let end = incident.silencedUntil, end.milliseconds > clusterTime { return true }
        switch incident.state {
        case .open: return false
        case .acknowledged, .snoozed: return true
        case .resolved:
            // The message that ended the incident is still news.
            guard message.state == nil else { return message.state == .firing }
            return message.id != incident.messageId || incident.resolvedAt != message.createdAt
        }
    }
}
