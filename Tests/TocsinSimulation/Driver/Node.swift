import TocsinDispatch
import TocsinReplication
import TocsinStore

/// One process: it feeds a replica and a dispatcher their events, and carries out their actions as the server does.
final class Node {
    typealias Work = (Node) throws -> Void

    let machine: Machine
    let startedAt: Duration
    let store: RecordStore
    var replica: Replica
    private(set) var isRunning = true
    private(set) var isStopping = false
    private(set) var rosterChangedAt = Duration.zero
    /// When the store finishes the last job that a slow disk held up.
    private(set) var slowUntil = Duration.zero

    /// By the peer's machine index.
    var links: [Int: PeerLink] = [:]
    var dialing: Dialing
    var writes = Writes()
    var offers: [Offer] = []
    /// When a read for the dispatcher first came across each damaged record.
    private(set) var foundDamagedAt: [RecordID: Duration] = [:]
    /// What the dispatcher was last told.
    private(set) var audiences: [Scope: [Recipient]] = [:]
    /// The order in which this process learned of records. Those that were on its disk at the start are not listed.
    private(set) var arrivals: [RecordID: Int] = [:]
    private var arrivalCount = 0
    /// When this process last stored or repaired each record.
    private(set) var storedAt: [RecordID: Duration] = [:]
    private var hasTidyingFailed = false
    /// When it last had a refusal as its store's latest word.
    private var refusedUntil = Duration.zero
    private var droppingShards: Set<Partition> = []

    unowned let simulation: Simulation
    let timeline: Timeline

    private var dispatcher = Dispatcher(kinds: [.message]) { MessageTraits(orderingKey: Workload.orderingKey(of: $0)) }
    /// Events that came during a pause.
    private var backlog: [Work] = []
    private var isFlushDue = false
    private var stopped: (() throws -> Void)?
    private var diskFreeAt = Duration.zero
    private var lastOutcomeAt = Duration.zero
    /// The process's monotonic clock less the true time.
    private let uptimeOffset: Duration

    init(on machine: Machine, seeds: [NodeName], in simulation: Simulation) throws {
        self.machine = machine
        self.simulation = simulation
        timeline = simulation.timeline
        startedAt = timeline.now
        let uptimeAtStart = timeline.span(milliseconds: 0...1_000_000)
        uptimeOffset = uptimeAtStart - timeline.now
        dialing = Dialing(seeds: seeds)
        store = try machine.disk.openStore()
        // Half of all processes have room for hardly one owner, so that their registers come and go.
        let seed = timeline.random.next()
        let cacheBytes = seed.isMultiple(of: 2) ? 1024 : Registers.defaultCacheBytes
        replica = Replica(
            name: machine.name,
            profile: MemberProfile(address: "\(machine.name):1", zone: machine.zone, replicaCount: 3),
            contents: try store.contents(cacheBytes: cacheBytes), seed: seed,
            at: Moment(uptime: uptimeAtStart, wallTime: machine.wallTime))
    }

    var name: NodeName { machine.name }
    var moment: Moment { Moment(uptime: uptimeOffset + timeline.now, wallTime: machine.wallTime) }
    /// It would take a client's request.
    var isServing: Bool { isRunning && replica.isReady && !isStopping && !machine.pause.isPresent }

    /// It has run, and its disk has taken writes, however slowly, from `time` until now.
    func canRepair(since time: Duration) -> Bool {
        if machine.isHealthy(since: time) { return true }
        return machine.pause.isAbsent(since: time) && machine.disk.failure.isAbsent(since: time) && !isRefused
            && refusedUntil <= time
    }

    private var isRefused: Bool { replica.storeFailure != nil || hasTidyingFailed }

    func start() throws {
        try run { node in
            node.reviewAudiences()
            node.startDialing()
        }
        scheduleTick()
    }

    func halt(closingLinks: Bool) {
        isRunning = false
        for (_, link) in links.sorted(by: { $0.key < $1.key }) where closingLinks {
            simulation.network.send(.end, from: self, on: link.connection)
        }
        links = [:]
        writes = Writes()
        backlog = []
        stopped = nil
    }

    /// Stops starting pushes, and halts when the rest are on record.
    func stop(then stopped: @escaping () throws -> Void) throws {
        guard !isStopping else { return }
        simulation.note("\(name) is asked to stop")
        isStopping = true
        self.stopped = stopped
        try run { $0.dispatch(.stopRequested) }
    }

    /// Runs work on the process's loop. Some runs share one round of actions with those that follow closely.
    func run(_ work: @escaping Work) throws {
        guard isRunning else { return }
        guard !machine.pause.isPresent else { return backlog.append(work) }
        simulation.faults.correctUncheckableClock(of: self)
        try work(self)
        guard !isFlushDue, isRunning else { return }
        guard timeline.chance(10) else { return try flush() }
        isFlushDue = true
        timeline.after(timeline.span(milliseconds: 0...2)) { [self] in try run { $0.isFlushDue = false } }
    }

    func resume() throws {
        let waiting = backlog
        backlog = []
        try run { node in
            if node.timeline.chance(50) { try node.tick() }
            for work in waiting where node.isRunning { try work(node) }
        }
    }

    func handle(_ event: ReplicaEvent) { replica.handle(event, at: moment) }
    func dispatch(_ event: DispatchEvent) { dispatcher.handle(event, replica: replica, at: moment) }

    /// Queues a job for the store's thread. A process that ends before the job's turn never runs it.
    func useStore<Result>(
        _ job: @escaping (RecordStore) throws -> Result, then: @escaping (Node, Result) throws -> Void
    ) {
        let isSlow = machine.disk.slowness.isPresent
        diskFreeAt =
            max(diskFreeAt, timeline.now)
            + timeline.span(milliseconds: isSlow ? 20...600 : 0...simulation.scenario.diskMilliseconds)
        if isSlow { slowUntil = diskFreeAt }
        timeline.at(diskFreeAt) { [self] in
            guard isRunning else { return }
            try machine.disk.prepareForRequest()
            let result = try job(store)
            lastOutcomeAt = max(lastOutcomeAt, timeline.now + timeline.span(milliseconds: 0...2))
            timeline.at(lastOutcomeAt) { [self] in try run { try then($0, result) } }
        }
    }

    private func scheduleTick() {
        timeline.after(ReplicaLimits.tickInterval) { [self] in
            guard isRunning else { return }
            if !machine.pause.isPresent { try run { try $0.tick() } }
            scheduleTick()
        }
    }

    private func tick() throws {
        handle(.ticked)
        dispatch(.ticked)
        try reviewLinks()
    }

    private func flush() throws {
        while isRunning {
            let actions = replica.takeActions(at: moment)
            for action in actions where isRunning { try carryOut(action) }
            guard isRunning else { return }
            let dispatchActions = dispatcher.takeActions(replica: replica, at: moment)
            for action in dispatchActions { try carryOut(action) }
            if actions.isEmpty, dispatchActions.isEmpty { break }
        }
        guard isStopping, dispatcher.isQuiet, let stopped else { return }
        machine.halt(losingPower: false)
        try stopped()
    }

    private func carryOut(_ action: ReplicaAction) throws {
        switch action {
        case .send(let message, let peers): send(message, to: peers)
        case .store(let request):
            useStore { [self] store in
                let outcome = store.perform(request)
                if case .commit(let commit) = request, case .committed(let kept) = outcome {
                    try simulation.durability.committed(commit, keeping: kept, on: self)
                }
                return outcome
            } then: { node, outcome in
                node.storeAnswered(outcome)
            }
        case .finishWrite(let id, let result): try finishWrite(id, result)
        case .announce(let notice):
            dispatch(.noticed(notice))
            try noticed(notice)
        }
    }

    private func storeAnswered(_ outcome: StoreOutcome) {
        if isRefused { refusedUntil = timeline.now }
        if case .tidied(let result) = outcome { hasTidyingFailed = result == nil }
        handle(.storeAnswered(outcome))
    }

    private func carryOut(_ action: DispatchAction) throws {
        switch action {
        case .loadLastEntries(let topic):
            useStore {
                try? $0.lastEntries(of: topic)
            } then: {
                $0.dispatch(.lastEntriesLoaded(topic: topic, $0.replica.holding(of: topic.shard).hasRecords ? $1 : nil))
            }
        case .loadPage(let query):
            guard replica.holding(of: query.scope.shard).canServe else {
                return dispatch(.pageLoaded(topic: query.scope, nil))
            }
            let time = replica.expiryTime(at: moment)
            useStore {
                try? $0.changes(query, at: time)
            } then: {
                $0.pageLoaded($1, of: query.scope)
            }
        case .send(let delivery): try simulation.provider.send(delivery, from: self)
        case .saveProgress(let key, let value): try saveProgress(value, as: key)
        case .tell(let peer, let message): send(message, to: [peer])
        }
    }

    private func pageLoaded(_ page: ChangePage?, of topic: Scope) {
        for id in page?.damaged.map({ RecordID(topic.shard, $0) }) ?? [] where foundDamagedAt[id] == nil {
            simulation.note("\(name) cannot read \(id)")
            foundDamagedAt[id] = timeline.now
        }
        dispatch(.pageLoaded(topic: topic, replica.holding(of: topic.shard).hasRecords ? page : nil))
    }

    private func noticed(_ notice: Notice) throws {
        switch notice {
        case .recordsCommitted(let batch):
            let kinds: [RecordKind] = [.device, .subscription, .deletion]
            if batch.records.contains(where: { kinds.contains($0.record.key.kind) }) { reviewAudiences() }
        case .recordRewritten(let original, _):
            simulation.note("\(name) rewrites \(original.key.label) from its spare copy")
        case .rolesChanged:
            audiences = audiences.filter { replica.holding(of: $0.key.shard).hasRecords }
            simulation.note("\(name) sees \(roles)")
            try reviewDrops()
        case .rosterChanged:
            rosterChangedAt = timeline.now
            simulation.note("\(name) has the members \(replica.roster.names)")
            dialPeers()
        case .livenessChanged(let peer, let isUp):
            simulation.note("\(name) finds \(peer) \(isUp ? "up" : "down")")
            guard !isUp else { return }
            try LivenessChecker(simulation).accused(peer, by: self)
            try failForwardedWrites(to: peer)
        case .dispatchMessageArrived(_, let peer):
            simulation.note("\(name) hears from the dispatcher of \(peer)")
        case .becameReady, .storeFailed, .storeRecovered:
            simulation.note("\(name) \(notice)")
        case .handoverCompleted:
            try simulation.faults.handoverCompleted(by: self)
        }
    }

    func noteArrival(of id: RecordID) {
        storedAt[id] = timeline.now
        arrivalCount += 1
        arrivals[id] = arrivals[id] ?? arrivalCount
    }

    private func reviewDrops() throws {
        let earlier = droppingShards
        droppingShards = Set(
            simulation.workload.topics.map(\.shard).filter { replica.holding(of: $0).phase == .dropping })
        let begun = droppingShards.subtracting(earlier)
        guard !begun.isEmpty else { return }
        let dropped = Set(try machine.disk.recordIDs(withOverwritten: false).filter { begun.contains($0.partition) })
        arrivals = arrivals.filter { !begun.contains($0.key.partition) }
        try simulation.faults.copiesGivenUp(dropped, by: self)
    }

    private func reviewAudiences() {
        for topic in simulation.workload.topics where replica.holding(of: topic.shard).hasRecords {
            let audience = Workload.audience(of: topic) { replica.registers[$0, $1] }
            guard audience != audiences[topic] ?? [] else { continue }
            audiences[topic] = audience
            simulation.note("\(name) has the audience \(audience.map(\.id.rawValue)) for \(topic.label)")
            dispatch(.audienceChanged(topic: topic, audience))
        }
    }

    private var roles: String {
        simulation.workload.topics.map { topic in
            let holding = replica.holding(of: topic.shard)
            let flags = (holding.isWhole ? "W" : "") + (holding.isCaughtUp ? "C" : "")
            return "\(topic.label)=\(holding.phase)\(flags)\(replica.workers(for: topic))"
        }.joined(separator: " ")
    }
}
