import TocsinAccounts
import TocsinCluster
import TocsinDelivery
import TocsinEventLoop
import TocsinModel
import TocsinRecords
import TocsinReplication

/// What the parts of one simulation share: the cluster, the dice, the ledger and the trace.
@CoreActor
final class World {
    let cluster: MemoryCluster
    let ledger = Ledger()
    private(set) var counts: [String: Int] = [:]
    /// Covers every line of the trace, whether or not it is printed.
    private(set) var trace = Fingerprint()

    private let log: (@Sendable (String) -> Void)?
    private var random: SeededGenerator
    private var openRequests: [Request] = []

    init(seed: UInt64, log: (@Sendable (String) -> Void)?) async throws {
        var random = SeededGenerator(seed: seed)
        cluster = try await MemoryCluster(nodeCount: .random(in: 3...4, using: &random), seed: random.next(), log: log)
        self.random = random
        self.log = log
        cluster.step = .milliseconds(250)
        for machine in cluster.machines { try start(machine) }
    }

    /// The true time since the run began.
    var now: Duration { cluster.clock.elapsed }

    func timestamp(of time: Duration) -> Timestamp { Timestamp(milliseconds: ManualClock.start + time.milliseconds) }

    func turn() async {
        noteWrongTime()
        await CoreActor.settle()
        await cluster.turn()
        noteWrongTime()
    }

    /// Starts a machine's process, unless it is running, and enters its pushes in the ledger.
    func start(_ machine: MemoryMachine) throws {
        machine.provider.onPush = { [weak self, index = machine.index] in self?.record($0, from: index) }
        try machine.start()
    }

    // MARK: Dice

    func chance(_ percent: Int) -> Bool { number(in: 0...99) < percent }
    func number(in range: ClosedRange<Int>) -> Int { .random(in: range, using: &random) }
    func span(seconds: ClosedRange<Int>) -> Duration { .seconds(number(in: seconds)) }
    func pick<Element>(_ elements: [Element]) -> Element? { elements.randomElement(using: &random) }

    // MARK: Requests

    /// Sends a client's request to any node that is ready, and returns without waiting. Nil if no node is.
    @discardableResult
    func request(
        _ kind: String, _ detail: String, _ work: @escaping @CoreActor (DomainNode, Request) async throws -> Void
    ) -> Request? {
        let ready = cluster.machines.filter { !$0.isPaused && $0.domain?.node.isReady == true }
        guard let machine = pick(ready), let domain = machine.domain else { return nil }
        let request = Request(startedAt: now, machine: machine.index)
        let isTraced = !detail.isEmpty
        if isTraced { count("request: \(kind)", "\(detail) at \(machine.name)") }
        openRequests.append(request)
        CoreActor.spawn { [self] in
            do {
                try await work(domain, request)
                request.hasSucceeded = true
                if isTraced, now > request.startedAt { note("done: \(kind) \(detail)") }
            } catch {
                if isTraced { note("failed: \(kind) \(detail): \((error as? Problem)?.code ?? "\(error)")") }
            }
            request.endedAt = now
            openRequests.removeAll { $0 === request }
        }
        return request
    }

    /// The requests at a process that has died will never be answered.
    func abandonRequests(at machine: MemoryMachine) {
        for request in openRequests where request.machine == machine.index { request.endedAt = now }
        openRequests.removeAll { $0.machine == machine.index }
    }

    // MARK: The trace

    func note(_ line: String) {
        trace.add(now.milliseconds)
        trace.add(bytes: Array(line.utf8))
        log?("\(now.inSeconds): \(line)\n")
    }

    func count(_ name: String, _ detail: String) {
        add(1, to: name)
        note("\(name) \(detail)")
    }

    func add(_ number: Int, to name: String) { counts[name, default: 0] += number }

    private func record(_ push: Push, from machine: Int) {
        guard case .alert(let alert) = push.content else { return }
        let message = alert.message
        let text = [message.title, message.body, alert.isRepeat ? "(again)" : ""].filter { !$0.isEmpty }
        count(
            "pushes",
            "n\(machine) to \(push.device.token): \(text.joined(separator: " ").split(separator: "\n").joined(separator: ", "))"
        )
        ledger.pushes.append(
            PushRecord(
                at: now, machine: machine, user: push.device.token, topicID: alert.topicID, key: message.key,
                title: message.title, body: message.body, isRepeat: alert.isRepeat, isAudible: message.priority > 2,
                isStormSummary: alert.stormCount != nil))
    }

    private func noteWrongTime() {
        for machine in cluster.machines {
            if machine.hasDeparted { abandonRequests(at: machine) }
            guard ledger.timeWentWrongAt == nil, let node = machine.domain?.node,
                cluster.machines.contains(where: { $0.clockError != .zero }),
                abs(node.time - cluster.clock.now.wallTime) > 1000
            else { continue }
            note("\(machine.name) goes by a wrong time")
            ledger.timeWentWrongAt = now
        }
    }
}
