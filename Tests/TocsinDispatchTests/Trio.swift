import Testing
import TocsinDispatch
import TocsinReplication
import TocsinSQLite

@testable import TocsinStore

/// Three linked nodes with instant disks and links, one topic, and a provider whose answers a test scripts. Nodes are
/// numbered by their rank for the topic, so node 0 is its owner.
final class Trio {
    struct Send: Equatable {
        let node: Int
        let message: String
        let recipient: UInt64
        /// Whole seconds since the trio was ready.
        let second: Int64
    }

    enum Saves {
        case succeed, fail, hang
    }

    private final class Node {
        var replica: Replica
        var dispatcher = Dispatcher(kinds: [Trio.kind]) { message in
            MessageTraits(orderingKey: message.value.first.map { "\($0)" }, isUrgent: message.value.count > 1)
        }
        let store: RecordStore
        var isRunning = true
        /// Its replica runs, and its dispatcher hears nothing.
        var isHung = false
        /// While its disk stands still, the requests that wait for it.
        var heldRequests: [StoreRequest]?

        init(replica: consuming Replica, store: RecordStore) {
            self.replica = replica
            self.store = store
        }
    }

    private static let kind = RecordKind(rawValue: 0x80)
    private static let topic = Scope(high: 1, low: 1)
    private static let progressWrite: WriteID = 0

    private(set) var sends: [Send] = []
    /// Each progress record that was written, and how many recipients it named.
    private(set) var savedRecords: [(kind: RecordKind, namedCount: Int)] = []
    /// What becomes of progress records.
    var saves = Saves.succeed
    var provider: (Send) -> (outcome: SendOutcome, seconds: Int) = { _ in (.delivered, 0) }

    private let names = Placement.ranked(["a", "b", "c"].compactMap { NodeName($0) }, for: topic)
    private var nodes: [Node] = []
    private var answers: [(due: Duration, node: Int, event: DispatchEvent)] = []
    private var uptime = Duration.zero
    private var readyAt = Duration.zero
    private var startCount: UInt64 = 0
    private var audience: [Recipient] = []
    private let oldNode: Int?

    /// `oldNode` sends none of the messages that 1.0.0 lacks.
    init(recipients: [UInt64] = [1], oldNode: Int? = nil) throws {
        self.oldNode = oldNode
        for index in names.indices { nodes.append(try makeNode(index, store: RecordStore(path: ":memory:"))) }
        for index in names.indices { link(index, to: names.indices.filter { $0 < index }) }
        try run(seconds: 1)
        for id in recipients { try subscribe(id, since: .zero) }
        try run(seconds: 1)
        readyAt = uptime
    }

    var senders: [Int] { sends.map(\.node) }

    private var now: Moment { Moment(uptime: uptime, wallTime: 1_800_000_000_000 + uptime.milliseconds) }

    func subscribe(_ id: UInt64, since: Stamp) throws {
        audience.append(Recipient(id: RecipientID(rawValue: id), since: since))
        for index in nodes.indices { dispatch(.audienceChanged(topic: Self.topic, audience), on: index) }
        try drain()
    }

    func subscribe(_ ids: ClosedRange<UInt64>, channel: Int = 0, user: UInt64? = nil, destination: UInt64? = nil) throws
    {
        audience += ids.map {
            Recipient(
                id: RecipientID(rawValue: $0), since: .zero, channel: channel, user: user, destination: destination)
        }
        for index in nodes.indices { dispatch(.audienceChanged(topic: Self.topic, audience), on: index) }
        try drain()
    }

    @discardableResult func publish(
        _ name: String, orderingKey: UInt8? = nil, isUrgent: Bool = false, at index: Int = 2
    ) throws -> Stamp {
        let stamp = nodes[index].replica.nextStamp(at: now)
        write(
            Draft(
                key: RecordKey(Self.kind, Self.topic, name), stamp: stamp,
                value: orderingKey.map { isUrgent ? [$0, 1] : [$0] } ?? []),
            id: 1, on: index)
        try drain()
        return stamp
    }

    func receiptArrives(from id: UInt64) {
        for index in nodes.indices { dispatch(.receiptArrived(from: RecipientID(rawValue: id)), on: index) }
    }

    func hang(_ index: Int) { nodes[index].isHung = true }
    func garble(_ message: String, on index: Int) throws {
        try nodes[index].store.database.run("UPDATE records SET value = x'DEAD' WHERE name = ?", .text(message))
    }

    /// Holds back the commits and the tidying of a node. Its dispatcher's reads are still answered.
    func stallDisk(of index: Int) { nodes[index].heldRequests = [] }

    /// Carries out the requests that have waited, and holds back those that follow.
    func stepDisk(of index: Int) throws {
        let requests = nodes[index].heldRequests ?? []
        nodes[index].heldRequests = []
        for request in requests { perform(request, on: index) }
        try drain()
    }

    func resumeDisk(of index: Int) throws {
        let requests = nodes[index].heldRequests ?? []
        nodes[index].heldRequests = nil
        for request in requests { perform(request, on: index) }
        try drain()
    }

    func requestStop(of index: Int) { dispatch(.stopRequested, on: index) }
    func isQuiet(_ index: Int) -> Bool { nodes[index].dispatcher.isQuiet }

    func kill(_ index: Int) {
        nodes[index].isRunning = false
        answers.removeAll { $0.node == index }
        for peer in nodes.indices where peer != index {
            nodes[peer].replica.handle(.linkClosed(names[index]), at: now)
            nodes[peer].replica.handle(.connectionRefused(names[index]), at: now)
        }
    }

    func restart(_ index: Int) throws {
        nodes[index] = try makeNode(index, store: nodes[index].store)
        dispatch(.audienceChanged(topic: Self.topic, audience), on: index)
        link(index, to: nodes.indices.filter { $0 != index })
    }

    func run(seconds: Int) throws { try run(ticks: seconds * 10) }

    func run(ticks: Int) throws {
        for _ in 0..<ticks {
            uptime += ReplicaLimits.tickInterval
            for answer in answers where answer.due <= uptime { dispatch(answer.event, on: answer.node) }
            answers.removeAll { $0.due <= uptime }
            for index in nodes.indices where nodes[index].isRunning {
                nodes[index].replica.handle(.ticked, at: now)
                dispatch(.ticked, on: index)
            }
            try drain()
        }
    }

    private func makeNode(_ index: Int, store: RecordStore) throws -> Node {
        startCount += 1
        let profile = MemberProfile(address: "", zone: "", replicaCount: 3)
        let replica = Replica(
            name: names[index], profile: profile, contents: try store.contents(), seed: startCount, at: now)
        return Node(replica: replica, store: store)
    }

    private func link(_ index: Int, to peers: [Int]) {
        for peer in peers {
            nodes[index].replica.handle(.linkOpened(names[peer]), at: now)
            nodes[peer].replica.handle(.linkOpened(names[index]), at: now)
        }
        nodes[index].replica.handle(.seedsTried(isAlone: false), at: now)
    }

    private func dispatch(_ event: DispatchEvent, on index: Int) {
        if !nodes[index].isHung { nodes[index].dispatcher.handle(event, replica: nodes[index].replica, at: now) }
    }

    private func write(_ draft: Draft, id: WriteID, on index: Int) {
        let write = Write(
            partition: Self.topic.shard, drafts: [draft], assurance: Assurance(copies: 2, awaitsAllReplicas: true))
        nodes[index].replica.handle(.writeRequested(id, write), at: now)
    }

    private func drain() throws {
        var isBusy = true
        while isBusy {
            isBusy = false
            for index in nodes.indices where nodes[index].isRunning {
                let actions = nodes[index].replica.takeActions(at: now)
                for action in actions { carryOut(action, on: index) }
                let dispatchActions = nodes[index].dispatcher.takeActions(replica: nodes[index].replica, at: now)
                for action in dispatchActions { try carryOut(action, on: index) }
                isBusy = isBusy || !actions.isEmpty || !dispatchActions.isEmpty
            }
        }
    }

    private func perform(_ request: StoreRequest, on index: Int) {
        let outcome = nodes[index].store.perform(request)
        nodes[index].replica.handle(.storeAnswered(outcome), at: now)
    }

    private func carryOut(_ action: ReplicaAction, on index: Int) {
        switch action {
        case .send(.answersHandovers, _) where index == oldNode, .send(.dispatch, _) where index == oldNode: break
        case .send(let message, let peers):
            for peer in peers.compactMap(names.firstIndex) {
                nodes[peer].replica.handle(.messageArrived(message, from: names[index]), at: now)
            }
        case .store(let request) where nodes[index].heldRequests != nil: nodes[index].heldRequests?.append(request)
        case .store(let request): perform(request, on: index)
        case .finishWrite(let id, let result):
            #expect(throws: Never.self) { try result.get() }
            if id == Self.progressWrite { dispatch(.progressSaved(topic: Self.topic, succeeded: true), on: index) }
        case .announce(let notice): dispatch(.noticed(notice), on: index)
        }
    }

    private func carryOut(_ action: DispatchAction, on index: Int) throws {
        switch action {
        case .loadLastEntries(let topic):
            dispatch(.lastEntriesLoaded(topic: topic, try nodes[index].store.lastEntries(of: topic)), on: index)
        case .loadPage(let query):
            dispatch(.pageLoaded(topic: query.scope, try nodes[index].store.changes(query, at: 0)), on: index)
        case .send(let delivery):
            let send = Send(
                node: index, message: delivery.message.key.name, recipient: delivery.recipient.rawValue,
                second: (uptime - readyAt).components.seconds)
            let (outcome, seconds) = provider(send)
            sends.append(send)
            answers.append((uptime + .seconds(seconds), index, .sendFinished(delivery, outcome)))
        case .tell(let peer, let message):
            carryOut(ReplicaAction.send(message, to: [peer]), on: index)
        case .saveProgress where saves != .succeed:
            if saves == .fail { dispatch(.progressSaved(topic: Self.topic, succeeded: false), on: index) }
        case .saveProgress(let key, let value):
            let groups = try Progress(wireBytes: value).groups
            savedRecords.append((key.kind, groups.reduce(0) { $0 + $1.recipients.count }))
            let stamp = nodes[index].replica.nextStamp(at: now)
            write(Draft(key: key, stamp: stamp, value: value), id: Self.progressWrite, on: index)
        }
    }
}
