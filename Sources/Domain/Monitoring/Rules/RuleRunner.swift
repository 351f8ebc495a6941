import TocsinCluster
import TocsinEventLoop
import TocsinModel
import TocsinPaging
import TocsinRecords
import TocsinReplication
import TocsinTopics

/// Judges the rules of the topics that this node owns, and announces what changes.
@CoreActor
package final class RuleRunner {
    static let concurrencyLimit = 4
    static let intervalMilliseconds: Int64 = 10_000
    /// A rule that is slow to judge rests for this many times as long as that took, and a minute at most.
    static let restFactor: Int64 = 20
    /// A minute is judged this long after its end, since senders gather points before they write them.
    static let settlingMilliseconds: Int64 = 10_000

    private let records: Records
    private let rules: Rules
    private let reader: SeriesReader
    private let announcer: Announcer
    private let stallGuard: StallGuard
    private let outages: Outages
    private let scheduler: Scheduler<WatcherID>
    /// The rules that have changes which rest on silence while this node may be cut off, and since what uptime.
    private var doubtedSince: [WatcherID: Duration] = [:]

    package init(
        records: Records, rules: Rules, reader: SeriesReader, held: HeldTopics, publisher: Publisher,
        stallGuard: StallGuard
    ) {
        self.records = records
        self.rules = rules
        self.reader = reader
        self.stallGuard = stallGuard
        outages = Outages(records: records)
        announcer = Announcer(held: held, publisher: publisher, source: "rule")
        scheduler = Scheduler(records: records, concurrencyLimit: Self.concurrencyLimit)
    }

    package func start() {
        for row in records.rows(Kinds.rule) { judgeSoon(row.name, in: row.owner) }
        records.observe(Kinds.rule) { self.judgeSoon($0.name, in: $0.owner) }
        scheduler.start(while: stallGuard.allowsAlarms, run)
    }

    package func stop() { scheduler.stop() }

    private func judgeSoon(_ name: String, in topic: TopicID) {
        scheduler.set(records.time, for: WatcherID(topic: topic, name: name))
    }

    /// Judges a rule once, and returns when to do so again.
    func run(_ id: WatcherID) async -> UnixMilliseconds? {
        // A doubt lasts only while each round renews it.
        let doubtStart = doubtedSince.removeValue(forKey: id)
        guard let state = RuleState(id, from: records[RuleState.addresses(of: id)]),
            state.condition != nil || !state.open.isEmpty
        else { return nil }
        let start = records.time
        // Whatever fails is tried again in the next round.
        if records.rank(for: id.topic) == 0 { try? await judge(state, doubtedSince: doubtStart) }
        let rest = min((records.time - start) * Self.restFactor, MetricLimits.minute)
        return records.time + max(Self.intervalMilliseconds, rest)
    }

    private func judge(_ own: RuleState, doubtedSince doubtStart: Duration?) async throws(Problem) {
        await reviewOutages(of: own)
        let isPaused = rules.isPaused(own)
        let findings = isPaused ? [:] : try await findings(of: own, heedsSilence: true)
        let otherwise =
            if own.condition == nil {
                "The rule has been deleted."
            } else if isPaused {
                "The rule is paused, since its user may no longer publish here."
            } else {
                "The rule no longer holds, or the group has been silent for too long to be watched."
            }
        guard !own.transitions(for: findings, otherwise: otherwise).isEmpty else { return }
        // Another owner may have acted already.
        let (found, isConclusive) = await records.quorumRead(RuleState.addresses(of: own.id), of: own.id.topic)
        guard let state = RuleState(own.id, from: found), state.watcher.since == own.watcher.since else { return }
        var transitions = state.transitions(for: findings, otherwise: otherwise)
        var unconfirmed: Set<String> = []
        let mayLackPoints = isConclusive ? await records.mayBeCutOff(from: own.watcher.user) : true
        if mayLackPoints, !isPaused {
            let sure = state.transitions(
                for: try await self.findings(of: own, heedsSilence: false), otherwise: otherwise)
            // Silence may raise an alarm in the end. It never resolves one, which would end a page on a guess.
            let sureSubjects = Set(sure.map(\.subject))
            let doubted = transitions.filter { $0.isFiring && !sureSubjects.contains($0.subject) }
            let start = doubtStart ?? records.uptime
            if sure.count < transitions.count { doubtedSince[own.id] = start }
            let hasWaited = records.uptime - start >= .milliseconds(Unconfirmed.patienceMilliseconds)
            transitions = sure + (hasWaited ? doubted : [])
            unconfirmed = Set(doubted.map(\.subject))
        } else if doubtStart != nil {
            // The network has just healed, and the points that this node missed get one round to arrive.
            return
        }
        for (index, some) in Dictionary(grouping: transitions, by: { RuleState.boardIndex(for: $0.subject) }) {
            try await announcer.announce(
                some, on: RuleState.board(index, of: own.id), as: found, unconfirmed: unconfirmed)
        }
    }

    private func reviewOutages(of state: RuleState) async {
        guard let condition = state.condition, condition.holdsForSilence else { return }
        let wait = condition.spanMilliseconds + MetricLimits.minute + Self.settlingMilliseconds
        if records.servedSince(for: state.id.topic) + wait <= records.time {
            await outages.endRun(of: state.id)
        } else {
            await outages.count(against: state.id)
        }
    }

    /// By the groups' labels. Without `heedsSilence`, the absence of points decides nothing.
    private func findings(of state: RuleState, heedsSilence: Bool) async throws(Problem) -> [String: Condition.Finding]
    {
        guard let condition = state.condition else { return [:] }
        let user = state.watcher.user
        let end = (records.time - Self.settlingMilliseconds).rounded(downTo: MetricLimits.minute)
        let query = condition.query(endingAt: end)
        var subjects = query.groupBy.isEmpty ? [""] : state.watchedSubjects
        if condition.holdsForSilence, !query.groupBy.isEmpty {
            let groups = try await reader.groups(of: query, for: user).map(condition.label)
            subjects = groups.isEmpty ? [""] : groups
        }
        // A count covers only the minutes before `end`, while any later point ends a silence.
        let isCount = condition.settings.statistic == .count
        let trustsSilence =
            heedsSilence
            && outages.servedSince(for: state.id) + condition.spanMilliseconds <= (isCount ? end : records.time)
            && (!condition.holdsForSilence || state.watcher.since + condition.spanMilliseconds <= records.time)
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
