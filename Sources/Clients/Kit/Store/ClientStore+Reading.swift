import TocsinModel
import TocsinSQLite

struct MessageFilter {
    var topicID: String?
    var search = ""
    var onlyUnread = false
}

extension ClientStore {
    func topics() throws -> [Topic] {
        try database.query("SELECT json FROM topics WHERE json IS NOT NULL") { try $0.value(0) }
    }

    func topic(id: String) throws -> Topic? {
        try database.first("SELECT json FROM topics WHERE id = ? AND json IS NOT NULL", .text(id)) { try $0.value(0) }
    }

    func topic(_ reference: String) throws -> Topic? {
        if let topic = try topic(id: reference) { return topic }
        let name = reference.nameForm
        let all = try topics()
        let user = try self[.session]?.user?.id
        let named = all.filter { $0.name.nameForm == name }
        if let topic = all.first(where: { $0.alias?.nameForm == name }) ?? named.first(where: { $0.owner == user }) {
            return topic
        }
        // As at the server, a team's topic comes before one that is merely shared.
        let ofTeams = named.filter { $0.team != nil }
        var found = ofTeams.isEmpty ? named : ofTeams
        if found.isEmpty { found = all.filter { $0.team != nil && $0.qualifiedName.nameForm == name } }
        guard found.count < 2 else {
            let choices = found.map { $0.team == nil ? $0.id : $0.qualifiedName }.joined(separator: ", ")
            throw TocsinError(
                .invalid, "Several shared topics have that name. Give one of these ids or names: \(choices).")
        }
        return found.first
    }

    func summaries() throws -> [TopicSummary] {
        func order(of summary: TopicSummary) -> (Int64, String, String) {
            (-(summary.latest?.createdAt.milliseconds ?? 0), summary.name.lowercased(), summary.id)
        }
        return try topics().map(summary).sorted { order(of: $0) < order(of: $1) }
    }

    func summary(of topic: Topic) throws -> TopicSummary {
        let id = SQLValue.text(topic.id)
        let time = SQLValue.integer(clusterTime)
        let unread = try database.first(
            "SELECT count(*) FROM messages WHERE unread AND topic = ? AND expires > ?", id, time
        ) { Int($0.integer(0)) }
        let latest: Message? = try database.first(
            """
            SELECT json FROM messages INDEXED BY messages_by_time WHERE topic = ? AND expires > ?
            ORDER BY created DESC, version DESC LIMIT 1
            """, id, time
        ) { try $0.value(0) }
        return TopicSummary(topic: topic, unreadCount: unread ?? 0, latest: latest)
    }

    func unreadCount() throws -> Int {
        try database.first(
            """
            SELECT count(*) FROM topics CROSS JOIN messages ON topic = topics.id
            WHERE unread AND expires > ? AND topics.json IS NOT NULL
            """, .integer(clusterTime)
        ) { Int($0.integer(0)) } ?? 0
    }

    /// A message that came before its topic is not shown until the topic comes.
    func message(_ id: String) throws -> StoredMessage? {
        try database.first(
            """
            SELECT messages.json, unread, marks.json, item, messages.version
            FROM messages JOIN topics ON topics.id = topic AND topics.json IS NOT NULL
            LEFT JOIN marks ON marks.id = messages.id AND kind = 'ack'
            WHERE messages.id = ? AND expires > ?
            """, .text(id), .integer(clusterTime)
        ) {
            StoredMessage(
                message: try $0.value(0), isRead: $0.integer(1) == 0, acknowledgement: try $0.optionalValue(2),
                isAcknowledgementWaiting: !$0.isNull(3), version: $0.text(4))
        }
    }

    /// Each topic's index gives its latest matches, and those are merged.
    func messages(_ filter: MessageFilter, limit: Int, before: StoredMessage?) throws -> [StoredMessage] {
        guard limit > 0 else { return [] }
        let phrases = SearchPhrases.phrases(in: filter.search.searchForm).sorted { $0.utf8.count > $1.utf8.count }
        let topicIDs = try filter.topicID.map { [$0] } ?? database.query("SELECT id FROM topics") { $0.text(0) }
        var found: [(created: Int64, version: String, id: String)] = []
        for topicID in topicIDs {
            found += try database.query(
                """
                SELECT created, version, id FROM messages INDEXED BY messages_by_time
                WHERE topic = ?1 AND (created, version) < (?2, ?3) AND created >= ?4 AND expires > ?5 AND unread >= ?6
                    AND (?7 IS NULL OR instr(text, ?7)
                        AND NOT EXISTS (SELECT 1 FROM json_each(?8) WHERE NOT instr(text, value)))
                ORDER BY created DESC, version DESC LIMIT ?9
                """, .text(topicID), .integer(before?.message.createdAt.milliseconds ?? .max),
                .text(before?.version ?? ""), .integer(found.count == limit ? found[limit - 1].created : .min),
                .integer(clusterTime), .flag(filter.onlyUnread), .optional(phrases.first),
                .text(String(decoding: JSON.encode(phrases), as: UTF8.self)), .integer(Int64(limit))
            ) { ($0.integer(0), $0.text(1), $0.text(2)) }
            found = Array(found.sorted(by: >).prefix(limit))
        }
        return try found.compactMap { try message($0.id) }
    }
}
