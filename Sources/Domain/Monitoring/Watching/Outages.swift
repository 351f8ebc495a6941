import TocsinEventLoop
import TocsinRecords
import TocsinReplication

/// Silence during an outage means nothing, so an outage puts off an alarm. This counts how often it has done so, or a
/// cluster that keeps restarting would never raise one.
@CoreActor
struct Outages {
    let records: Records

    /// The time from which a check or a rule may judge silence.
    func servedSince(for id: WatcherID, deadline: UnixMilliseconds = 0) -> UnixMilliseconds {
        let run = run(of: id, deadline: deadline)
        let servedSince = records.servedSince(for: id.topic)
        return run.count < OutageRun.limit ? servedSince : min(servedSince, run.countedAt)
    }

    /// Counts the last outage as one that has put off the alarm, unless it has been counted.
    func count(against id: WatcherID, deadline: UnixMilliseconds = 0) async {
        var run = run(of: id, deadline: deadline)
        let servedSince = records.servedSince(for: id.topic)
        guard run.count < OutageRun.limit, run.countedAt < servedSince, servedSince < records.time else { return }
        run.deadline = deadline
        run.count += 1
        run.countedAt = records.time
        await save(run, of: id)
    }

    /// Call it once a rule has had a whole window without an outage.
    func endRun(of id: WatcherID) async {
        if run(of: id, deadline: 0).count > 0 { await save(OutageRun(), of: id) }
    }

    private func run(of id: WatcherID, deadline: UnixMilliseconds) -> OutageRun {
        guard let run = records[Kinds.outageRun.key(id)]?.value, run.deadline == deadline else { return OutageRun() }
        return run
    }

    /// A write that fails is made again in the next round.
    private func save(_ run: OutageRun, of id: WatcherID) async {
        let key = Kinds.outageRun.key(id)
        try? await records.write([key.write(run, at: records.nextStamp(above: records.stamp(of: key)))], by: .system)
    }
}
