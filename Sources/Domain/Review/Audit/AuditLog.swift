import TocsinAccounts
import TocsinEventLoop
import TocsinModel
import TocsinRecords
import TocsinReplication

/// Reads the audit logs. A log is partly in its owner's shard and partly in the directory, as its changes were.
@CoreActor
package final class AuditLog {
    /// How many entries one request looks through for those with an action.
    static let scanLimit = 1000

    private typealias StoredRow = Row<AuditLogID, String, StoredAuditEntry>

    private let records: Records
    private let users: Users
    private let teams: Teams

    package init(records: Records, users: Users, teams: Teams) {
        self.records = records
        self.users = users
        self.teams = teams
    }

    /// A team's log, or for nil the caller's own or the operator's, newest first.
    ///
    /// - Parameter action: A whole action, or the noun before its dot. A page may then be short and still have a next.
    package func page(ofTeam team: String?, action: String?, for principal: Principal, page: String?, limit: Int)
        async throws(Problem) -> Page<AuditEntry>
    {
        let log = try log(ofTeam: team, for: principal)
        let start = try page.map(Self.bound) ?? .last
        var rows: [StoredRow] = []
        // Nothing is known of one of the two parts beyond it.
        var horizon: HistoryQuery.Bound?
        for kind in log == .cluster ? [Kinds.directoryAuditEntry] : [Kinds.directoryAuditEntry, Kinds.auditEntry] {
            let part = try await records.page(
                of: kind, of: log, before: start, isDescending: true, limit: action == nil ? limit : Self.scanLimit)
            rows += part.rows
            horizon = [horizon, part.next].compactMap(\.self).max(by: Self.isEarlier)
        }
        let wanted = action?.lowercased()
        let matching = rows.filter { row in
            let isWanted = wanted.map { row.value.action == $0 || row.value.action.hasPrefix($0 + ".") } ?? true
            return isWanted && !Self.isEarlier(Self.bound(of: row), horizon ?? .first)
        }
        let shown = matching.sorted { Self.isEarlier(Self.bound(of: $1), Self.bound(of: $0)) }.prefix(limit)
        let next = matching.count > limit ? shown.last.map(Self.bound) : horizon
        return Page(items: await shown.compactMapYielding(entry), next: next.map { "\($0.stamp.rawValue).\($0.name)" })
    }

    private func log(ofTeam team: String?, for principal: Principal) throws(Problem) -> AuditLogID {
        if case .user(let caller) = principal { try caller.require(.account) }
        if let team { return AuditLogID(of: try teams.find(team, for: principal, needing: .manager).id) }
        switch principal {
        case .operator: return .cluster
        case .user(let caller): return AuditLogID(of: caller.user)
        }
    }

    private func entry(of row: StoredRow) -> AuditEntry {
        let stored = row.value
        var entry = AuditEntry(
            id: row.name, at: Timestamp(milliseconds: row.stamp.time),
            by: Person(id: stored.authorID, name: name(stored.authorName, orThatOf: stored.authorID)),
            action: stored.action, subject: name(stored.subject, orThatOf: stored.subjectID ?? ""))
        entry.subjectId = stored.subjectID
        entry.topic = stored.topicID.map { AuditEntry.Place(id: $0.description, name: stored.topicName) }
        entry.team = stored.teamID.map { AuditEntry.Place(id: $0.description, name: stored.teamName) }
        if !stored.detail.isEmpty { entry.detail = stored.detail }
        if stored.isFolded { entry.folded = true }
        return entry
    }

    /// A user who has been deleted goes by their id.
    private func name(_ stored: String, orThatOf id: String) -> String {
        stored.isEmpty ? UserID(id).flatMap { users[$0]?.name } ?? id : stored
    }

    private static func bound(of row: StoredRow) -> HistoryQuery.Bound {
        HistoryQuery.Bound(stamp: row.stamp, name: row.name)
    }

    private static func bound(_ token: String) throws(Problem) -> HistoryQuery.Bound {
        let parts = token.split(separator: ".")
        guard token.isRecordName, parts.count == 2, let stamp = Int64(parts[0]), stamp >= 0 else {
            throw .invalid("page", "\"page\" must be the \"next\" of an earlier reply, unchanged.")
        }
        return HistoryQuery.Bound(stamp: Stamp(rawValue: stamp), name: String(parts[1]))
    }

    private nonisolated static func isEarlier(_ left: HistoryQuery.Bound, _ right: HistoryQuery.Bound) -> Bool {
        (left.stamp, left.name) < (right.stamp, right.name)
    }
}
