import TocsinAccounts
import TocsinCluster
import TocsinDelivery
import TocsinEventLoop
import TocsinLog
import TocsinModel
import TocsinPaging
import TocsinRecords
import TocsinReplication
import TocsinStore
import TocsinTopics

/// Real nodes in memory, which exchange real frames under one hand-turned clock.
///
/// Frames arrive at once unless a route says otherwise. An operation that may have to wait for a timeout, as just after
/// a split, belongs in `run`, which turns the clock for it.
///
///     let cluster = try await MemoryCluster()
///     let ann = try await cluster.user("ann")
///     cluster.isolate(0)
///     try await cluster.publish(draft, to: "ops", as: ann, at: 1)
///     cluster.heal()
///     await cluster.advance(seconds: 5)
@CoreActor
package final class MemoryCluster {
    package struct Stuck: Error, CustomStringConvertible {
        package let description: String
    }

    /// How long `run` and `advance(until:)` turn the clock before they give up.
    private static let patience = Duration.seconds(60)

    /// The true time.
    package let clock: ManualClock
    package let network: MemoryNetwork
    /// Has the pushes of all nodes.
    package let provider: RecordingProvider
    package private(set) var machines: [MemoryMachine] = []
    /// How far the clock moves in one turn. Nodes take half a second or more for a stall.
    package var step = ReplicaLimits.tickInterval

    private let replicaCount: Int
    private let log: (@Sendable (String) -> Void)?
    private var random: SeededGenerator

    /// Returns once every node is ready and has its partitions. `log` is given the nodes' log lines.
    package init(
        nodeCount: Int = 3, replicaCount: Int = 3, seed: UInt64 = 1, log: (@Sendable (String) -> Void)? = nil
    ) async throws {
        let clock = ManualClock()
        self.clock = clock
        self.replicaCount = replicaCount
        self.log = log
        network = MemoryNetwork(clock: clock)
        provider = RecordingProvider(clock: clock)
        random = SeededGenerator(seed: seed)
        for _ in 0..<nodeCount { try addMachine() }
        for machine in machines { try machine.start() }
        try await advance { isWhole }
    }

    /// The node that runs on a machine. It is a mistake to ask for one that is down.
    package subscript(index: Int) -> DomainNode {
        guard let domain = machines[index].domain else { preconditionFailure("Node \(index) is not running.") }
        return domain
    }

    /// Every running node is ready, sees the others, and has caught up with all the partitions that it should hold.
    package var isWhole: Bool {
        let nodes = machines.compactMap(\.domain?.node)
        return nodes.allSatisfy { node in
            node.isReady && nodes.allSatisfy { node.roster[$0.name] != nil && node.isUp($0.name) }
                && Partition.shards.allSatisfy {
                    node.holding(of: $0).isCurrent || !node.roster.replicas(of: $0).contains(node.name)
                }
        }
    }

    /// A machine with an empty disk, which joins the cluster when it is started.
    @discardableResult
    package func addMachine() throws -> MemoryMachine {
        let index = machines.count
        let logger = Logger(level: log == nil ? .error : .info, format: .text) { [log] in log?("n\(index) \($0)") }
        let machine = try MemoryMachine(
            index: index, replicaCount: replicaCount, seed: random.next(), network: network, provider: provider,
            logger: logger)
        machines.append(machine)
        return machine
    }

    /// Ends every process, and frees the disks.
    package func shutDown() async {
        for machine in machines { await machine.crash() }
        await CoreActor.settle()
        for machine in machines { machine.disk.store.close() }
    }

    // MARK: Faults

    /// Cuts some machines off from all the others, in both directions.
    package func isolate(_ side: Int...) {
        for inside in side {
            for outside in machines.indices where !side.contains(outside) {
                network[from: inside, to: outside].isCut = true
                network[from: outside, to: inside].isCut = true
            }
        }
    }

    package func heal() { network.heal() }

    // MARK: Time

    /// Moves the clock by one step, and lets all that falls due finish.
    package func turn() async {
        clock.move(by: step)
        for machine in machines { machine.turnClock(by: step) }
        network.deliverWhatIsDue()
        await CoreActor.settle()
        for machine in machines where machine.hasDeparted { await machine.crash() }
    }

    package func advance(seconds: Int) async {
        let end = clock.uptime + .seconds(seconds)
        await CoreActor.settle()
        while clock.uptime < end { await turn() }
    }

    /// Throws if the condition has not come true within a minute of the cluster's time.
    package func advance(until condition: () -> Bool) async throws {
        let deadline = clock.uptime + Self.patience
        await CoreActor.settle()
        while !condition() {
            guard clock.uptime < deadline else { throw Stuck(description: "It did not happen in \(Self.patience).") }
            await turn()
        }
    }

    /// Runs an operation, and turns the clock for as long as it waits.
    @discardableResult
    package func run<Value: Sendable>(_ operation: @escaping @CoreActor () async throws -> Value) async throws -> Value
    {
        let pending = Pending<Value>()
        CoreActor.spawn {
            do {
                pending.result = .success(try await operation())
            } catch {
                pending.result = .failure(error)
            }
        }
        try await advance { pending.result != nil }
        guard let result = pending.result else { throw Stuck(description: "The operation has not ended.") }
        return try result.get()
    }

    // MARK: Users and messages

    /// Makes a user, with one device that has their name as its token unless `hasDevice` is false.
    package func user(_ name: String, hasDevice: Bool = true, at index: Int = 0) async throws -> Caller {
        let domain = self[index]
        return try await run { try await domain.makeUser(name, hasDevice: hasDevice) }
    }

    /// The topic is made if need be.
    @discardableResult
    package func publish(
        _ draft: MessageDraft, to topic: String, as caller: Caller, at index: Int, repeatKey: RepeatKey? = nil
    ) async throws -> Publication {
        let publisher = self[index].publisher
        return try await run {
            try await publisher.publish(
                draft, to: topic, createsTopic: true, from: caller, repeatKey: repeatKey, copies: CopyCount())
        }
    }

    /// The visible pushes that a user's device has been sent, by any node.
    package func alerts(to name: String) -> [Alert] {
        provider.sent.filter { $0.push.device.token == name }.compactMap(\.alert)
    }

    /// The machine whose node believes that it does a topic's pushes and timers.
    package func owner(of topic: TopicID) -> MemoryMachine? {
        machines.first { $0.domain?.records.rank(for: topic) == 0 }
    }
}

@CoreActor
private final class Pending<Value> {
    var result: Result<Value, any Error>?
}
