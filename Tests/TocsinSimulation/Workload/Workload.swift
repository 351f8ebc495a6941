import TocsinDispatch
import TocsinReplication

extension RecordKind {
    static let device = RecordKind(rawValue: 0x20)
    static let subscription = RecordKind(rawValue: 0x21)
    static let residentSetting = RecordKind(rawValue: 0x22)
    static let storedSetting = RecordKind(rawValue: 0x40)
    static let message = RecordKind(rawValue: 0x80)
}

extension Scope {
    var label: String { "\(shard).\(bytes[9]).\(bytes[15])" }
}

extension RecordKey {
    var label: String { "\(scope.label)/\(kind.rawValue)/\(name)" }
}

/// The cluster's users: they publish, register devices, subscribe, edit settings, delete and read.
final class Workload {
    private static let deviceCount = 4
    private static let longLife: UnixMilliseconds = 7 * 86_400_000

    let topics: [Scope]
    let readers: [FeedChecker]
    private var isStopped = false
    /// Devices and subscriptions are written once, so that each recipient has one `since`.
    private var written: Set<RecordKey> = []
    private unowned let simulation: Simulation
    private let timeline: Timeline

    init(_ simulation: Simulation) {
        self.simulation = simulation
        timeline = simulation.timeline
        // Two owners share a shard, so that each one's reader passes over the other's records.
        let shards = (0..<2).map { _ in UInt64(simulation.timeline.number(0...255)) << 56 }
        let owners = [(shards[0], 1), (shards[0], 2), (shards[1], 3)].map { (high: $0, low: UInt64($1) << 48) }
        topics = [(0, 1), (0, 2), (1, 1), (2, 1)].map { Scope(high: owners[$0].high, low: owners[$0].low | $1) }
        readers = owners.map { FeedChecker(of: Scope(high: $0.high, low: $0.low), in: simulation) }
    }

    static func orderingKey(of message: Record) -> String? { message.value.first.flatMap { $0 == 0 ? nil : "\($0)" } }

    /// The recipients of a topic, given a way to find the winning record of a key.
    static func audience(of topic: Scope, find: (Partition, RecordKey) -> Record?) -> [Recipient] {
        (0..<deviceCount).compactMap { index in
            guard let device = find(.directory, deviceKey(index)),
                let subscription = find(topic.shard, subscriptionKey(index, topic)),
                let registered = try? Stamp(wireBytes: device.value),
                let subscribed = try? Stamp(wireBytes: subscription.value)
            else { return nil }
            return Recipient(id: RecipientID(rawValue: UInt64(index)), since: max(registered, subscribed))
        }
    }

    static func deviceKey(_ index: Int) -> RecordKey { RecordKey(.device, .cluster, "d\(index)") }
    static func subscriptionKey(_ index: Int, _ topic: Scope) -> RecordKey {
        RecordKey(.subscription, topic, "d\(index)")
    }

    func start() {
        for _ in 0..<6 { timeline.after(timeline.span(milliseconds: 0...1500)) { [self] in try onSomeNode(subscribe) } }
        scheduleRequest()
        for reader in readers { scheduleRead(by: reader) }
    }

    func stop() { isStopped = true }

    /// Publishes a few messages at once, so that a fault finds writes and pushes under way.
    func publishSmallBurst() { publishBurst(of: 3, within: 40) }

    private func scheduleRequest() {
        timeline.after(timeline.span(milliseconds: 0...simulation.scenario.requestGapMilliseconds)) { [self] in
            guard !isStopped else { return }
            scheduleRequest()
            switch timeline.number(0...99) {
            case 0: try onSomeNode(delete)
            case 1: try onSomeNode(unsubscribe)
            case 2...9: try onSomeNode(subscribe)
            case 10...29: try onSomeNode(editSetting)
            case 30...32 where simulation.scenario.hasBulk: publishBurst(of: 90, within: 300)
            case 33...40: publishSmallBurst()
            default: try onSomeNode { [self] in try publish(on: $0, to: someTopic()) }
            }
        }
    }

    private func scheduleRead(by reader: FeedChecker) {
        timeline.after(timeline.span(milliseconds: 0...(timeline.chance(5) ? 15000 : 2000))) { [self] in
            guard !isStopped else { return }
            scheduleRead(by: reader)
            reader.read()
        }
    }

    private func onSomeNode(_ work: @escaping Node.Work) throws {
        try timeline.pick(simulation.nodes.filter(\.isServing))?.run(work)
    }

    private func someTopic() -> Scope { topics[timeline.number(0...(topics.count - 1))] }

    private func publishBurst(of count: Int, within milliseconds: Int) {
        let topic = someTopic()
        for _ in 0..<count {
            timeline.after(timeline.span(milliseconds: 0...milliseconds)) { [self] in
                if !isStopped { try onSomeNode { [self] in try publish(on: $0, to: topic) } }
            }
        }
    }

    private func publish(on node: Node, to topic: Scope) throws {
        let scenario = simulation.scenario
        simulation.totals.messages += 1
        let key = RecordKey(.message, topic, "m\(simulation.totals.messages)")
        let isShortLived = scenario.hasShortLives && timeline.chance(40)
        let life = isShortLived ? UnixMilliseconds(timeline.number(3000...12000)) : Self.longLife
        let padding = [UInt8](repeating: 0, count: scenario.hasBulk && timeline.chance(2) ? 150_000 : 4)
        let draft = Draft(
            key: key, stamp: node.replica.nextStamp(at: node.moment), expiry: node.replica.time(at: node.moment) + life,
            value: [UInt8(timeline.number(0...2))] + padding)
        // A node with a slow clock, which no peer can tell the time, can only go by when it last ran.
        let isAdrift = node.machine.clockJumpMilliseconds < 0 && !node.canLearnTime
        simulation.ledger.trueExpiries[key] = (isAdrift ? node.replica.time(at: node.moment) : timeline.wallTime) + life
        simulation.note("\(node.name) takes \(key.label), stamped \(draft.stamp.time - timeline.wallTime) ms ahead")
        try node.submit(Write(partition: topic.shard, drafts: [draft], assurance: .twoCopies))
    }

    private func subscribe(on node: Node) throws {
        let index = timeline.number(0...(Self.deviceCount - 1))
        let topic = someTopic()
        for (partition, key) in [
            (.directory, Self.deviceKey(index)), (topic.shard, Self.subscriptionKey(index, topic)),
        ]
        where written.insert(key).inserted {
            // The stamp is in the value too, because a write that is tried again may be given a later one.
            try write(key, to: partition, on: node) { $0.wireBytes }
        }
    }

    private func unsubscribe(on node: Node) throws {
        let topic = someTopic()
        let key = Self.subscriptionKey(timeline.number(0...(Self.deviceCount - 1)), topic)
        guard written.contains(key) else { return }
        try write(key, to: topic.shard, on: node) { _ in [] }
    }

    private func editSetting(on node: Node) throws {
        let topic = someTopic()
        let key = RecordKey(timeline.chance(50) ? .residentSetting : .storedSetting, topic, "s")
        let value = timeline.random.next()
        try write(key, to: timeline.chance(20) ? .directory : topic.shard, on: node) { _ in Array("\(value)".utf8) }
    }

    private func delete(on node: Node) throws {
        let topic = someTopic()
        try write(RecordKey(.deletion, timeline.chance(25) ? topic.owner : topic), to: topic.shard, on: node) { _ in []
        }
    }

    private func write(_ key: RecordKey, to partition: Partition, on node: Node, value: (Stamp) -> [UInt8]) throws {
        let stamp = node.replica.nextStamp(at: node.moment)
        let draft = Draft(key: key, stamp: stamp, value: value(stamp))
        try node.submit(Write(partition: partition, drafts: [draft], assurance: .everywhere))
    }
}
