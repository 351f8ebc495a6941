/// One node's part in replication: events in, actions out.
///
/// It reads no clock or random source of its own, and does no I/O but through its `Registers`, so the server and the
/// simulator run the same code. The driver calls `handle` for each event and `takeActions` after a run of them;
/// everything that came in one run shares a commit and a frame.
///
/// It is noncopyable because it is large, and the compiler would otherwise copy it for each call from another module.
package struct Replica: ~Copyable {
    package let name: NodeName
    /// Tells this process from earlier ones under the same name.
    package let incarnation: UInt64
    package let registers: Registers
    package internal(set) var roster: Roster
    /// True from the moment the node knows the directory and has met its peers, or has given up on them.
    package internal(set) var isReady = false

    let profile: MemberProfile
    let startedAt: Duration
    /// Only a node that starts empty may rejoin under a name that was removed.
    let startedEmpty: Bool
    var random: SeededGenerator
    var actions: [ReplicaAction] = []

    var partitions: [PartitionState]
    /// Partitions whose holding may be due to change.
    var unreviewed = PartitionSet.all
    var changedRoles = PartitionSet()
    var commits = CommitQueue()
    /// Writes that wait for their flush or their copies, oldest first.
    var waitingWrites: [Partition: [WaitingWrite]] = [:]
    var upkeep: Upkeep
    var handovers = Handovers()
    var spares = SpareReview()
    /// The records that the store cannot read, and that peers are being asked for.
    var damage: [LanePosition: DamageInquiry] = [:]

    /// Sorted by name.
    var links: [Link] = []
    var linkSerial = 0
    /// What unlinked peers last said, since a peer behind a broken link goes on with its work.
    var lastHoldings: [NodeName: [Holding]] = [:]
    var liveness = Liveness()
    var knownLiveness = (changeCount: 0, upNodes: Set<NodeName>())
    var heartbeat = (counter: Int64(0), dueAt: Duration.zero)
    var joining = Joining()

    var stamps = HybridClock()
    var clock: ClusterClock

    /// `seed` must be fresh for every start, since the origins follow from it.
    package init(name: NodeName, profile: MemberProfile, contents: StoreContents, seed: UInt64, at now: Moment) {
        var random = SeededGenerator(seed: seed)
        let origin = Origin(using: &random)
        self.name = name
        self.profile = profile
        incarnation = random.next()
        self.random = random
        startedAt = now.uptime
        startedEmpty = contents.registers[.directory, Roster.memberKey(name)] == nil
        registers = contents.registers
        roster = Roster(contents.registers)
        partitions = Partition.all.map { PartitionState(of: $0, in: contents, origin: origin) }
        clock = ClusterClock(lastAgreedTime: contents.lastAgreedTime, at: now)
        upkeep = Upkeep(at: now.uptime)
        heartbeat.dueAt = now.uptime
    }

    package mutating func handle(_ event: ReplicaEvent, at now: Moment) {
        switch event {
        case .ticked: tick(at: now)
        case .seedsTried(let isAlone, let founders): seedsTried(isAlone: isAlone, founders: founders)
        case .linkOpened(let peer): openLink(to: peer, at: now)
        case .linkClosed(let peer): closeLink(to: peer)
        case .connectionRefused(let peer): liveness.connectionRefused(by: peer)
        case .congestionChanged(let peer, let isCongested):
            if let index = linkIndex(peer) { links[index].isCongested = isCongested }
        case .messageArrived(let message, let peer):
            if let index = linkIndex(peer) { receive(message, on: index, at: now) }
        case .storeAnswered(let outcome): storeAnswered(outcome, at: now)
        case .writeRequested(let id, let write): accept(write, id: id, at: now)
        case .copiesRequested(let id, let partition, let record, let assurance):
            wait(WaitingWrite(id: id, records: [record], assurance: assurance, since: now.uptime), in: partition)
            answerWrites(in: partition, at: now)
        }
    }

    /// What to do about the events so far, in order.
    package mutating func takeActions(at now: Moment) -> [ReplicaAction] {
        reviewLiveness(at: now)
        reviewJoining(at: now)
        reviewHoldings(at: now)
        reviewReadiness(at: now)
        continueHandover(at: now)
        sendReports()
        sendInquiries(at: now)
        sendFetches(at: now)
        startCommit(at: now)
        startUpkeep(at: now)
        startSpareReview(at: now)
        if !changedRoles.isEmpty { announce(.rolesChanged(Array(changedRoles))) }
        changedRoles = PartitionSet()
        defer { actions = [] }
        return actions
    }

    /// A stamp for a new draft: above `floor`, and above every plausible stamp that this node has seen.
    package mutating func nextStamp(above floor: Stamp = .zero, at now: Moment) -> Stamp {
        max(stamps.next(at: clock.time(at: now)), floor.successor)
    }

    /// Notes a stamp that reached this node outside replication.
    package mutating func observe(_ stamp: Stamp, at now: Moment) {
        stamps.observe(stamp, at: clock.time(at: now))
    }

    subscript(partition: Partition) -> PartitionState {
        _read { yield partitions[partition.index] }
        _modify { yield &partitions[partition.index] }
    }

    mutating func announce(_ notice: Notice) { actions.append(.announce(notice)) }

    private mutating func tick(at now: Moment) {
        liveness.review(at: now.uptime)
        sendHeartbeats(at: now)
        if self[.directory].holding.isCaughtUp { clock.review(members: roster.names, own: name, at: now) }
        for index in links.indices where !links[index].isCongested { links[index].isReportDue = true }
        answerAllWrites(at: now)
    }

    private mutating func storeAnswered(_ outcome: StoreOutcome, at now: Moment) {
        switch outcome {
        case .committed(let batches): commitSucceeded(batches, at: now)
        case .commitFailed(let reason): commitFailed(reason: reason, at: now)
        case .fetched(let batches, let link):
            guard let index = linkIndex(link) else { return }
            links[index].isServingFetch = false
            actions.append(.send(.fetched(batches.map { restoringWaitingWrites(in: $0) }), to: [link.peer]))
        case .listed(let page): spareCopiesListed(page, at: now)
        case .tidied(let result): tidied(result, at: now)
        case .inspected(let batch, let time, let purpose): inspected(batch, time: time, for: purpose, at: now)
        }
    }
}

struct PartitionState: Sendable {
    var holding = Holding()
    /// What is flushed. Peers and readers are told of nothing beyond it.
    var durable: Heads
    /// What is flushed or on its way to the disk.
    var accepted: Heads
    var ownOrigin: Origin

    /// Nothing is on its way to the disk.
    var isFlushed: Bool { accepted == durable }

    init(of partition: Partition, in contents: StoreContents, origin: Origin) {
        durable = contents.heads[partition] ?? Heads()
        accepted = durable
        ownOrigin = origin
        holding.isWhole = contents.whole.contains(partition)
        if contents.dropping.contains(partition) {
            holding.phase = .dropping
        } else if holding.isWhole || !durable.isEmpty || partition == .directory {
            holding.phase = .active
        }
    }
}

extension Origin {
    init(using random: inout SeededGenerator) { self.init(rawValue: Int64(bitPattern: random.next())) }
}
