import TocsinCluster
import TocsinCollections
import TocsinDispatch
import TocsinEventLoop
import TocsinReplication

/// Something in a topic that has to be looked at when its time comes.
package protocol ScheduledJob: Hashable, Sendable {
    var topic: TopicID { get }
}

/// Runs the jobs of the topics that this node holds, in the order in which they fall due.
///
/// Every replica keeps the same jobs, from the same records. The topic's dispatch owner runs one when it is due, and
/// each standby `DispatchLimits.standbyPatience` later for each rank, by when there is normally nothing left to do. So
/// a job must be safe to run twice. One that is not due costs nothing.
@CoreActor
package final class Scheduler<Job: ScheduledJob> {
    /// Does the job, and returns when to run it again, if there is any need.
    package typealias Work = @CoreActor (Job) async -> UnixMilliseconds?

    private struct Entry: Comparable {
        let time: UnixMilliseconds
        /// Orders the jobs of one millisecond as they were set.
        let serial: Int
        let job: Job

        static func < (left: Self, right: Self) -> Bool { (left.time, left.serial) < (right.time, right.serial) }
    }

    private let records: Records
    private let concurrencyLimit: Int
    /// Each job's entry. Any other in the heap has been replaced, and is skipped.
    private var entries: [Job: Entry] = [:]
    private var heap = MinHeap<Entry>()
    private var lastSerial = 0
    /// Entries that are due, and wait for this node's turn or for their job's last run to end.
    private var overdue: [Entry] = []
    private var queued: ArraySlice<Job> = []
    /// Jobs that are queued or running.
    private var busy: Set<Job> = []
    private var workerCount = 0
    private var ticker: Ticker?

    package init(records: Records, concurrencyLimit: Int) {
        self.records = records
        self.concurrencyLimit = concurrencyLimit
    }

    /// No job begins while `mayRun` says no.
    ///
    /// - Parameter prepare: Is called before each search for due jobs, so that times can be set many at once.
    package func start(
        while mayRun: @escaping @CoreActor () -> Bool = { true }, preparing prepare: (@CoreActor () -> Void)? = nil,
        _ work: @escaping Work
    ) {
        ticker = records.every(ReplicaLimits.tickInterval) {
            prepare?()
            if mayRun(), self.records.isReady { self.runDueJobs(work) }
        }
    }

    package func stop() { ticker?.stop() }

    /// Replaces the job's time. Nil forgets the job.
    @specialized(where Job == IncidentKey)
    package func set(_ time: UnixMilliseconds?, for job: Job) {
        guard entries[job]?.time != time else { return }
        lastSerial += 1
        let entry = time.map { Entry(time: $0, serial: lastSerial, job: job) }
        entries[job] = entry
        if let entry { heap.insert(entry) }
        guard heap.count > 2 * entries.count + 1000 else { return }
        heap = MinHeap(Array(entries.values))
        overdue = []
    }

    private func runDueJobs(_ work: @escaping Work) {
        let now = records.time
        while let entry = heap.first, entry.time <= now {
            heap.popFirst()
            overdue.append(entry)
        }
        var ranks: [TopicID: Int?] = [:]
        overdue = overdue.filter { entry in
            guard entries[entry.job] == entry else { return false }
            let topic = entry.job.topic
            guard records.holds(topic) else {
                entries[entry.job] = nil
                return false
            }
            let rank = ranks[topic] ?? records.rank(for: topic)
            ranks[topic] = rank
            guard let rank, entry.time + DispatchLimits.standbyPatience.milliseconds * Int64(rank) <= now,
                busy.insert(entry.job).inserted
            else { return true }
            entries[entry.job] = nil
            queued.append(entry.job)
            return false
        }
        for _ in 0..<min(concurrencyLimit - workerCount, queued.count) {
            workerCount += 1
            CoreActor.spawn { await self.runQueuedJobs(work) }
        }
    }

    private func runQueuedJobs(_ work: Work) async {
        while let job = queued.popFirst() {
            let next = await work(job)
            busy.remove(job)
            // A record that came meanwhile may have set an earlier time.
            set([next, entries[job]?.time].compactMap(\.self).min(), for: job)
        }
        queued = []
        workerCount -= 1
    }
}
