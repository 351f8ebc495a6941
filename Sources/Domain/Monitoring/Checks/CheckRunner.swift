import TocsinEventLoop
import TocsinPaging
import TocsinRecords
import TocsinReplication
import TocsinTopics

/// Raises and resolves the alarms of the checks that this node holds.
@CoreActor
package final class CheckRunner {
    static let concurrencyLimit = 128
    static let retryMilliseconds: Int64 = 1000

    private let records: Records
    private let announcer: Announcer
    private let stallGuard: StallGuard
    private let scheduler: Scheduler<WatcherID>

    package init(records: Records, held: HeldTopics, publisher: Publisher, stallGuard: StallGuard) {
        self.records = records
        self.stallGuard = stallGuard
        announcer = Announcer(held: held, publisher: publisher, source: "check")
        scheduler = Scheduler(records: records, concurrencyLimit: Self.concurrencyLimit)
    }

    package func start() {
        for row in records.rows(Kinds.check) { schedule(row.name, in: row.owner) }
        records.observe(Kinds.check) { self.schedule($0.name, in: $0.owner) }
        records.observe(Kinds.checkBoard) { self.schedule($0.name, in: $0.owner) }
        records.observe(Kinds.checkPause) { self.schedule($0.name, in: $0.owner) }
        for kind in CheckState.pingKinds { records.observe(kind) { self.schedule($0.name, in: $0.owner) } }
        scheduler.start(while: stallGuard.allowsAlarms, run)
    }

    /// Call it as the node stops taking requests, since pings that it turns away are no silence.
    package func stop() { scheduler.stop() }

    private func schedule(_ name: String, in topic: TopicID) {
        let id = WatcherID(topic: topic, name: name)
        scheduler.set(ownState(of: id)?.nextStep()?.time, for: id)
    }

    private func ownState(of id: WatcherID) -> CheckState? {
        CheckState(id, from: records[CheckState.addresses(of: id)])
    }

    /// A run that began before an outage may have ended in it. The latest run is still watched, by its start.
    /// Returns whether there were any.
    private func forgetInterruptedRuns(of id: WatcherID) async -> Bool {
        let found = records[CheckState.addresses(of: id)]
        guard let runs = CheckState(id, from: found)?.runs else { return false }
        let interrupted = runs.open.filter { $0.startedAt < records.servedSince(for: id.topic) }
        guard !interrupted.isEmpty else { return false }
        let stamp = records.nextStamp(above: found.versions.max()?.stamp)
        try? await records.write(interrupted.compactMap { runs.write(ending: $0.id, stamp: stamp) }, by: .system)
        return true
    }

    private func run(_ id: WatcherID) async -> UnixMilliseconds? {
        if await forgetInterruptedRuns(of: id) { return records.time + Self.retryMilliseconds }
        let outages = Outages(records: records)
        guard let state = ownState(of: id), let deadline = state.nextStep()?.time,
            let own = state.nextStep(servedSince: outages.servedSince(for: id, deadline: deadline))
        else { return nil }
        guard own.time <= records.time else {
            if deadline <= records.time { await outages.count(against: id, deadline: deadline) }
            // A peer may yet tell of having served the shard all along, which would bring the time forward.
            let served = records.time - records.servedSince(for: id.topic)
            return min(own.time, records.time + max(served, Self.retryMilliseconds))
        }
        // A ping may be on other replicas alone, and another owner may have acted already.
        let (found, isConclusive) = await records.quorumRead(CheckState.addresses(of: id), of: id.topic)
        let step = CheckState(id, from: found)?.nextStep(servedSince: outages.servedSince(for: id, deadline: deadline))
        if let step {
            let isUnconfirmed = step.isForSilence && !isConclusive
            if step.time + (isUnconfirmed ? Unconfirmed.patienceMilliseconds : 0) <= records.time {
                try? await announcer.announce(
                    [step.transition], on: Kinds.checkBoard.key(id), as: found, through: step.through,
                    unconfirmed: isUnconfirmed ? [step.transition.subject] : [])
            }
        }
        // After a success the board's record sets the next time, and this one finds nothing to do.
        return records.time + Self.retryMilliseconds
    }
}
