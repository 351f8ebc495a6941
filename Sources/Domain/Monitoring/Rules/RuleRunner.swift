import TocsinCluster
import TocsinEventLoop
import TocsinMessaging
import TocsinModel
import TocsinReplication

/// Judges the rules of the topics that this node owns, and announces what changes.
@CoreActor
final class RuleRunner {
    static let concurrencyLimit = 4
    static let intervalMilliseconds: Int64 = 10_000
    /// A rule that is slow to judge rests for this many times as long as that took, and a minute at most.
    static let restFactor: Int64 = 20
    /// A minute is judged this long after its end, since senders gather points before they write them.
    static let settlingMilliseconds: Int64 = 10_000

    let rota: Rota
    private let node: ClusterNode
    private let messaging: Messaging
    private let reader: SeriesReader
    private let announcer: Announcer

    init(messaging: Messaging, reader: SeriesReader) {
        self.messaging = messaging
        self.reader = reader
        node = messaging.records.node
        announcer = Announcer(messaging: messaging, source: "rule")
        rota = Rota(node: node, concurrencyLimit: Self.concurrencyLimit)
        rota.attend = attend
        for shard in Partition.shards {
            for record in node.replica.registers.records(.rule, of: shard) { changed(record.key) }
        }
    }

    func changed(_ key: RecordKey) {
        if key.kind == .rule { rota.set(node.time, for: key) }
    }

    private func attend(to key: RecordKey) async -> UnixMilliseconds? {
        guard let state = RuleState(key, reading: { node[held: $0] }), state.condition != nil || !state.open.isEmpty
        else { return nil }
        let start = node.time
        // Whatever fails is tried again in the next round.
        if node.rank(for: key.scope) == 0 { try? await judge(state) }
        let rest = min((node.time - start) * Self.restFactor, MetricLimits.minute)
        return node.time + max(Self.intervalMilliseconds, rest)
    }

    private func judge(_ own: RuleState) async throws(Problem) {
        let isPaused = messaging.isPaused(own)
        let findings = isPaused ? [:] : try await findings(of: own)
        let otherwise =
            own.condition == nil
            ? "The rule has been deleted."
            : isPaused
                ? "The rule is paused, since its user may no longer publish here."
                : "The rule no longer holds, or the group has been silent for too long to be watched."
        guard !own.transitions(for: findings, otherwise: otherwise).isEmpty else { return }
        // Another owner may have acted already.
        let records = await node.testimony(on: RuleState.keys(of: own.key), in: own.key.scope.shard).records
        guard let state = RuleState(own.key, reading: { records[$0] }), state.watcher.since == own.watcher.since else {
            return
        }
        let transitions = state.transitions(for: findings, otherwise: otherwise)
        for (board, some) in Dictionary(grouping: transitions, by: { state.board(for: $0.subject) }) {
            try await announcer.announce(some, on: board, after: records[board])
        }
    }

    /// By the groups' labels.
    private func findings(of state: RuleState) async throws(Problem) -> [String: Condition.Finding] {
        guard let condition = state.condition else { return [:] }
        let user = state.watcher.user
        let end = (node.time - Self.settlingMilliseconds).rounded(downTo: MetricLimits.minute)
        let query = condition.query(endingAt: end)
        var subjects = query.groupBy.isEmpty ? [""] : state.watchedSubjects
        if condition.holdsForSilence, !query.groupBy.isEmpty {
            let groups = try await reader.groups(of: query, for: user).map(condition.label)
            subjects = groups.isEmpty ? [""] : groups
        }
        // A count covers only the minutes before `end`, while any later point ends a silence.
        let isCount = condition.settings.statistic == .count
        let trustsSilence =
            node.servedSince(state.key.scope.shard) + condition.spanMilliseconds <= (isCount ? end : node.time)
            && (!condition.holdsForSilence || state.watcher.since + condition.spanMilliseconds <= node.time)
        do {
            var findings = try await reader.read(query, of: user) { [subjects] table in
                let silent = subjects.map { ($0, [UnixMilliseconds: Summary]()) }
                return Dictionary(table.byGroup.map { (condition.label(of: $0), $1) } + silent) { first, _ in first }
                    .mapValues { condition.finding(in: $0, endingAt: end, trustsSilence: trustsSilence) }
            }
            for case .unfit(let cause) in Array(findings.values) { findings[RuleState.failureSubject] = .holds(cause) }
            return findings
        } catch  where error.status < 500 {
            // A rule that has stopped working must not look like one that has nothing to say.
            var findings = Dictionary(state.open.map { ($0.subject, Condition.Finding.undecided) }) { first, _ in first
            }
            findings[RuleState.failureSubject] = .holds(error.detail)
            return findings
        }
    }
}
