@testable import TocsinReplication

extension NodeName: ExpressibleByStringLiteral {
    public init(stringLiteral text: String) {
        guard let name = NodeName(text) else { preconditionFailure("\(text) is no valid name") }
        self = name
    }
}

extension Moment {
    static let epoch: UnixMilliseconds = 1_800_000_000_000

    /// A reading `seconds` after the start, by a wall clock that is `offBy` seconds wrong.
    static func at(_ seconds: Int64, offBy error: Int64 = 0) -> Moment {
        Moment(uptime: .seconds(seconds), wallTime: epoch + (seconds + error) * 1000)
    }
}

/// Well-formed values from small sets, so that they collide, with extremes among them.
struct Samples {
    var random: SeededGenerator

    init(seed: UInt64) { random = SeededGenerator(seed: seed) }

    mutating func pick<Item>(_ items: [Item]) -> Item { items[Int(random.next() % UInt64(items.count))] }
    mutating func flag() -> Bool { pick([true, false]) }
    mutating func number() -> Int64 { pick([0, 0, 1, 2, 3, 5, Moment.epoch, ByteReader.numberLimit]) }
    mutating func name() -> NodeName { pick(["a", "b", "c", "d"]) }
    mutating func partition() -> Partition { pick([.directory, .directory, .shards[0], .shards[255]]) }
    mutating func origin() -> Origin { Origin(rawValue: pick([.min, 0, 1, .max])) }
    mutating func lane() -> Lane { Lane(partition(), origin()) }
    mutating func stamp() -> Stamp { Stamp(rawValue: pick([.min, -1, 0, 1, 2, Moment.epoch << 16, .max])) }
    mutating func heads() -> Heads { Heads(some { Dot($0.origin(), $0.number()) }) }
    mutating func pulse() -> Pulse { Pulse(node: name(), incarnation: pick([0, 1, .max]), counter: number()) }

    mutating func some<Item>(_ make: (inout Samples) -> Item) -> [Item] {
        (0..<pick([0, 1, 2, 4])).map { _ in make(&self) }
    }

    mutating func draft() -> Draft {
        let kind = RecordKind(rawValue: pick([0, 1, 1, 1, 2, 3, 0x20, 0x20, 0x20, 0x40, 0x80, 0xFF]))
        let scope = pick([
            .cluster, .cluster, Scope(high: 1, low: 0), Scope(high: 1, low: 1), Scope(high: .max, low: .max),
        ])
        let profile = MemberProfile(address: "", zone: pick(["", "z"]), replicaCount: pick([0, 1, 255]))
        return Draft(
            key: RecordKey(kind, scope, kind == .deletion ? "" : name().description), stamp: stamp(),
            expiry: pick([nil, nil, 1, ByteReader.numberLimit]),
            value: flag() ? Enrolment(profile: profile, joinedAt: stamp()).wireBytes : [0xFF])
    }

    mutating func batch() -> Batch {
        let (lane, ends) = (lane(), [number(), number()].sorted())
        let sequences = (1...3).map { ends[0] + $0 }.filter { $0 <= ends[1] && flag() }
        return Batch(
            lane: lane, after: ends[0], through: ends[1],
            records: sequences.map { Record(draft(), dot: Dot(lane.origin, $0)) },
            expiredThrough: min(number(), ends[1]))
    }

    mutating func report() -> Report {
        Report(
            condition: NodeCondition(rosterDigest: pick([0, 1]), isWritable: flag()),
            holdings: some {
                let holding = Holding(
                    phase: $0.pick([.absent, .active, .active, .retiring, .dropping]), isAssigned: $0.flag(),
                    isWhole: $0.flag(), isCaughtUp: $0.flag())
                return Report.HoldingChange(partition: $0.partition(), holding: holding)
            },
            wholeHeads: some { Report.WholeHeads(partition: $0.partition(), heads: $0.heads()) },
            advances: some { LanePosition($0.lane(), $0.number()) })
    }

    mutating func message() -> PeerMessage {
        switch pick(Array(0..<12)) {
        case 0:
            .heartbeat(
                Heartbeat(pulse: pulse(), wallTime: number(), earliestTime: number(), gossip: some { $0.pulse() }))
        case 1: .report(report())
        case 2: .records(some { $0.batch() })
        case 3: .fetch(some { LanePosition($0.lane(), $0.number()) })
        case 4: .fetched(some { $0.batch() })
        case 5: .audit(StretchDigest(of: batch(), at: number()))
        case 6: .answersHandovers
        case 7: .offer(serial: number(), StretchDigest(of: batch(), at: number()))
        case 8: .offerAnswer(serial: number(), isHeld: flag())
        case 9: .handover(serial: number(), batch())
        case 10: .dispatch(draft().value)
        default: .repair(batch(), wantsAnswer: flag())
        }
    }
}
