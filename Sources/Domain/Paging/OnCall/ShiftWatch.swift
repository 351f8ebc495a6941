import TocsinAccounts
import TocsinEventLoop
import TocsinLog
import TocsinModel
import TocsinRecords
import TocsinReplication
import TocsinSchedules
import TocsinTopics

/// Tells people of their shifts, and managers of gaps and of people who cannot be reached.
///
/// A notice's id follows from what it says and from what had been announced before. It is written before the record
/// that says so, and a node that takes over in between makes the same message.
@CoreActor
final class ShiftWatch {
    /// Each team is looked at this often at least, since an app that stops listening writes no record.
    static let interval = Milliseconds.hour
    /// The changes of this long are told together.
    static let settlingDelay: Int64 = 1000
    static let retryDelay: Int64 = 5000
    static let concurrencyLimit = 8

    private struct Job: ScheduledJob {
        let team: TeamID

        /// It only picks the replica of the team's shard that does the work.
        var topic: TopicID { TopicID(team.scope) }
    }

    private let records: Records
    private let teams: Teams
    private let topics: Topics
    private let timetables: Timetables
    private let responders: Responders
    private let notices: ShiftNotices
    private let logger: Logger
    private let scheduler: Scheduler<Job>
    private var failureLog = RepeatFilter()
    private var hasTeams = false
    private var mayAllHaveChanged = true
    private var changedTeams: Set<TeamID> = []
    private var changedUsers: Set<UserID> = []
    /// Teams whose job is set for a change. Further changes must not put it off.
    private var waiting: Set<TeamID> = []

    init(
        records: Records, teams: Teams, topics: Topics, sharing: Sharing, timetables: Timetables,
        responders: Responders, notices: ShiftNotices, logger: Logger
    ) {
        self.records = records
        self.teams = teams
        self.topics = topics
        self.timetables = timetables
        self.responders = responders
        self.notices = notices
        self.logger = logger
        scheduler = Scheduler(records: records, concurrencyLimit: Self.concurrencyLimit)
        teams.changes.add { self.changedTeams.insert($0) }
        timetables.changes.add { self.changedTeams.insert($0) }
        responders.observe { if self.hasTeams { self.changedUsers.insert($0) } }
        records.observe(Kinds.escalationRule) { commit in
            if self.hasTeams, let team = sharing.team(of: commit.owner) { self.changedTeams.insert(team) }
        }
        // Nothing tells which teams' steps name a guest, or somebody who has been deleted.
        records.observe([Kinds.userEnabled, Kinds.directoryDeletion]) { scope in
            if self.hasTeams, !TopicID(scope).isWellFormed { self.mayAllHaveChanged = true }
        }
        records.observeHoldings { _ in self.mayAllHaveChanged = true }
    }

    func start() { scheduler.start(preparing: scheduleChanges, run) }

    private func scheduleChanges() {
        guard records.isReady, mayAllHaveChanged || !changedTeams.isEmpty || !changedUsers.isEmpty else { return }
        if mayAllHaveChanged {
            changedTeams.formUnion(teams.all)
            waiting = []
        }
        for user in changedUsers { changedTeams.formUnion(teams.teams(of: user)) }
        hasTeams = hasTeams || !changedTeams.isEmpty
        for team in changedTeams.sorted() where records.holds(team) && waiting.insert(team).inserted {
            scheduler.set(records.time + Self.settlingDelay, for: Job(team: team))
        }
        mayAllHaveChanged = false
        changedTeams = []
        changedUsers = []
    }

    private func run(_ job: Job) async -> UnixMilliseconds? {
        waiting.remove(job.team)
        guard teams.name(of: job.team) != nil else { return nil }
        // A replica that is catching up may not know what has been announced.
        guard records.isCurrent(for: job.team) else { return records.time + Self.settlingDelay }
        do {
            return try await review(job.team)
        } catch {
            if failureLog.admits(error.code) {
                logger.warning("Cannot tell a team of its shifts", ["team": job.team, "cause": error.code])
            }
            return records.time + Self.retryDelay
        }
    }

    /// Returns when to look again.
    private func review(_ team: TeamID) async throws(Problem) -> UnixMilliseconds {
        var nextTime = records.time + Self.interval
        var duties: [UserID: String] = [:]
        for name in timetables.all(of: team).map(\.name) {
            guard let review = try await review(scheduleNamed: name, of: team) else { continue }
            nextTime = min(nextTime, review.nextTime ?? .max)
            for user in review.imminent { duties[user] = "is on call for \(name) now or within a day" }
        }
        for topic in try await topics.all(of: team) {
            for user in topic.escalation?.steps.flatMap(\.users) ?? [] {
                guard !responders.canReach(user, in: topic.id) else { continue }
                duties[user] = duties[user] ?? "is in a step of the escalation of \(topic.name)"
            }
        }
        try await reviewReach(of: duties, in: team)
        return nextTime
    }

    private func review(scheduleNamed name: String, of team: TeamID) async throws(Problem) -> ShiftReview? {
        let key = Kinds.announcedShifts.key(team, Timetable.key(ofName: name))
        let row = try await records.read(key)
        // It is taken after the read, so that it is no older than what has been announced.
        guard let timetable = timetables.all(of: team).first(where: { $0.name == name }), timetable.isWhole,
            !timetable.isDeleted || row?.value.plan.isEmpty == false
        else { return nil }
        let earlier = row?.value ?? AnnouncedShifts()
        let review = try records.requireSoundReads {
            ShiftReview(
                after: earlier, edition: timetables.edition(of: timetable, in: team), isDeleted: timetable.isDeleted,
                at: records.time
            ) { timetables.shifts(of: timetable, in: team, during: $0) }
        }
        guard review.hasNews else { return review }
        let occasion = "\(earlier.reviewedAt) \(review.announced.edition)"
        for notice in review.notices { try await notices.send(notice, of: timetable, in: team, occasion: occasion) }
        try await records.write([key.write(review.announced, at: records.nextStamp(above: row?.stamp))], by: .system)
        return review
    }

    /// Each is announced once, and again if they could be reached or had no duty in between.
    private func reviewReach(of duties: [UserID: String], in team: TeamID) async throws(Problem) {
        let key = Kinds.announcedUnreachable.key(team)
        let row = try await records.read(key)
        let known = row?.value ?? []
        let unreachable = try records.requireSoundReads {
            duties.keys.filter { !responders.canReach($0, inTeam: team) }.sorted()
        }
        guard unreachable != known else { return }
        for user in unreachable where !known.contains(user) {
            try await notices.send(
                unreachable: user, who: duties[user] ?? "", in: team, occasion: "\(row?.stamp.rawValue ?? 0)")
        }
        try await records.write([key.write(unreachable, at: records.nextStamp(above: row?.stamp))], by: .system)
    }
}
