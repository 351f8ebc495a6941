import TocsinCrypto
import TocsinStore
import TocsinTopics

@testable import TocsinCluster
@testable import TocsinFeed
@testable import TocsinReplication

extension FuzzTarget {
    /// Messages that decode also go to a replica with a store, since their numbers can do harm long after parsing.
    static let peerFrames = FuzzTarget(name: "peer-frames", seeds: sampleFrames.map(\.bytes)) { input in
        let frames = decodeFrames(in: [input])
        try require(frames == decodeFrames(in: input.pieces), "the outcome does not depend on how the input is split")
        try require(decodeFrames(in: frames.map(\.bytes)) == frames, "a frame encodes to itself")
        var messages: [PeerMessage] = []
        for frame in frames {
            if case .message(let message) = frame { messages.append(message) }
            guard case .call(_, let code, let content) = frame else { continue }
            for type in callTypes where type.code == code { try type.decode(content) }
        }
        if !messages.isEmpty { try deliver(messages) }
        return !frames.isEmpty
    }

    /// What lies under a cursor's tag, which only somebody who has the user's key can choose.
    static let cursors = FuzzTarget(
        name: "cursors",
        seeds: [nil, baseline].map {
            CursorPart(SourcePosition(heads: heads(2..<9), excused: heads(0..<3)), against: $0).wireBytes
        }
    ) { input in
        if let bytes = Base64.decodeURL(input.text) {
            try require(Base64.encodeURL(bytes) == input.text, "a cursor has one spelling")
        }
        guard let part = try? CursorPart(wireBytes: input) else { return false }
        _ = part.place(against: nil)
        guard let place = part.place(against: baseline) else { return false }
        let again = try CursorPart(wireBytes: CursorPart(place, against: baseline).wireBytes)
        try require(again.place(against: baseline) == place, "a place survives being written")
        return true
    }
}

private let callTypes = ClusterNode.callTypes
private let baseline = Baseline(heads(0..<6))
private let names = ["a", "b"].compactMap { NodeName($0) }
private let profile = MemberProfile(address: "", zone: "", replicaCount: 3)

private func heads(_ origins: Range<Int64>) -> Heads {
    Heads(origins.map { Dot(Origin(rawValue: $0), origins.upperBound + $0) })
}

private let sampleFrames: [PeerFrame] = {
    let (lane, time) = (Lane(.directory, Origin(rawValue: 1)), Int64(1_800_000_000_000))
    let stamp = Stamp(rawValue: time << 16)
    let draft = Draft(
        key: RecordKey(RecordKind(rawValue: 1), .cluster, "b"), stamp: stamp, expiry: nil,
        value: Enrolment(profile: profile, joinedAt: stamp).wireBytes)
    let batch = Batch(
        lane: lane, after: 0, through: 2, records: [Record(draft, dot: Dot(lane.origin, 1))], expiredThrough: 0)
    let pulse = Pulse(node: names[1], incarnation: 1, counter: 1)
    let holding = Holding(phase: .active, isAssigned: true, isWhole: true, isCaughtUp: true)
    let report = Report(
        condition: NodeCondition(rosterDigest: 1, isWritable: true),
        holdings: [Report.HoldingChange(partition: .directory, holding: holding)],
        wholeHeads: [Report.WholeHeads(partition: .directory, heads: heads(1..<3))], advances: [LanePosition(lane, 2)])
    let messages: [PeerMessage] = [
        .heartbeat(Heartbeat(pulse: pulse, wallTime: time, earliestTime: time, gossip: [pulse])), .report(report),
        .records([batch]), .fetch([LanePosition(lane, 0)]), .fetched([batch]),
        .audit(StretchDigest(of: batch, at: time)), .repair(batch, wantsAnswer: true),
    ]
    return messages.map(PeerFrame.message)
        + callTypes.map { .call(id: 1, code: $0.code, content: [UInt8](repeating: 0, count: 64)) }
        + [
            .hello(Hello(node: names[1], incarnation: 1, uptime: .seconds(3), serial: 7)),
            .reply(id: 1, .failure(.storeFailing(reason: "full"))),
        ]
}()

private func decodeFrames(in pieces: [[UInt8]]) -> [PeerFrame] {
    var (decoder, frames) = (FrameDecoder(), [PeerFrame]())
    for piece in pieces {
        decoder.append(piece)
        do {
            while let frame = try decoder.next() { frames.append(frame) }
        } catch {
            break
        }
    }
    return frames
}

private func deliver(_ messages: [PeerMessage]) throws {
    let store = try RecordStore(path: ":memory:")
    var now = Moment(uptime: .zero, wallTime: 1_800_000_000_000)
    var replica = Replica(name: names[0], profile: profile, contents: try store.contents(), seed: 1, at: now)
    let events: [ReplicaEvent] =
        [.seedsTried(isAlone: true), .linkOpened(names[1])] + messages.map { .messageArrived($0, from: names[1]) }
    for event in events + [.ticked] {
        now = Moment(uptime: now.uptime + .milliseconds(200), wallTime: now.wallTime + 200)
        replica.handle(event, at: now)
        var rounds = 0
        while case let actions = replica.takeActions(at: now), !actions.isEmpty {
            for case .store(let request) in actions { replica.handle(.storeAnswered(store.perform(request)), at: now) }
            rounds += 1
            try require(rounds < 2000, "the replica comes to rest")
        }
    }
    _ = replica.status(at: now)
}

extension Call {
    fileprivate static func decode(_ content: [UInt8]) throws {
        if let call = try? Self(wireBytes: content) { _ = try Self(wireBytes: call.wireBytes) }
        if let reply = try? Reply(wireBytes: content) { _ = try Reply(wireBytes: reply.wireBytes) }
    }
}
