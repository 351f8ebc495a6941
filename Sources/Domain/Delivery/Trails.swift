import TocsinCluster
import TocsinDispatch
import TocsinEventLoop
import TocsinModel
import TocsinReplication

/// One thing that happened to a message on its way to a device.
package struct TrailEvent: Sendable, WireCodable {
    let user: UserID
    let device: String
    let platform: Platform
    let status: DeliveryTrail.Status
    /// Nil when the provider was not asked.
    let attempt: DeliveryTrail.Attempt?

    package init(device: Registration, status: DeliveryTrail.Status, attempt: DeliveryTrail.Attempt? = nil) {
        user = device.user
        (self.device, platform, self.status, self.attempt) = (device.id, device.platform, status, attempt)
    }

    package init(from reader: inout ByteReader) throws(WireError) {
        func word<Value: RawRepresentable<String>>() throws(WireError) -> Value {
            guard let value = Value(rawValue: try reader.text()) else { throw WireError("an unknown word") }
            return value
        }
        user = UserID(try reader.read())
        (device, platform, status) = (try reader.text(), try word(), try word())
        guard try reader.flag() else {
            attempt = nil
            return
        }
        attempt = DeliveryTrail.Attempt(
            at: Timestamp(milliseconds: try reader.number()), node: try reader.text(), kind: try word(),
            number: Int(try reader.number()), accepted: try reader.flag(), answer: try reader.text())
    }

    package func write(to writer: inout ByteWriter) {
        writer.write(user.scope)
        for text in [device, platform.rawValue, status.rawValue] { writer.write(text) }
        writer.write(attempt != nil)
        guard let attempt else { return }
        writer.write(number: attempt.at.milliseconds)
        writer.write(attempt.node)
        writer.write(attempt.kind.rawValue)
        writer.write(number: attempt.number)
        writer.write(attempt.accepted)
        writer.write(attempt.answer)
    }
}

/// Messages' delivery trails. Events are written in batches, a record for each message, and expire with it.
@CoreActor
package final class Trails {
    /// Events that wait to be written. Further ones are dropped: a trail must never hold up a push.
    static let backlogLimit = 200_000
    static let recordEventLimit = 2000

    private struct Subject: Hashable {
        let message: RecordKey
        let expiry: UnixMilliseconds?
    }

    private let records: Records
    private let audiences: Audiences
    private let presence: Presence
    private var unwritten: [Subject: [TrailEvent]] = [:]
    private var backlog = 0

    init(records: Records, audiences: Audiences, presence: Presence) {
        self.records = records
        self.audiences = audiences
        self.presence = presence
    }

    package func add(_ event: TrailEvent, to message: StoredMessage) {
        guard backlog < Self.backlogLimit else { return }
        backlog += 1
        unwritten[Subject(message: message.record.key, expiry: message.record.expiry), default: []].append(event)
    }

    /// Writes the events so far.
    package func flush() async {
        var drafts: [Partition: [Draft]] = [:]
        let count = unwritten.values.reduce(0) { $0 + $1.count }
        for (subject, events) in unwritten {
            for start in stride(from: 0, to: events.count, by: Self.recordEventLimit) {
                let stamp = records.node.nextStamp()
                let name = Self.prefix(of: subject.message.name) + "\(stamp.rawValue).\(records.node.name)"
                drafts[subject.message.scope.shard, default: []].append(
                    Draft(
                        key: RecordKey(.trail, subject.message.scope, name), stamp: stamp, expiry: subject.expiry,
                        value: Array(events[start...].prefix(Self.recordEventLimit)).wireBytes))
            }
        }
        unwritten = [:]
        let assurance = Assurance(copies: 1, awaitsAllReplicas: true)
        let writes = drafts.map { shard, drafts in
            Task { _ = try? await records.call(WriteCall(drafts, to: shard, assurance: assurance)) }
        }
        for write in writes { await write.value }
        backlog -= count
    }

    /// One for each device that the message was pushed to or is owed to: everybody's for a manager, and otherwise the
    /// caller's own. `hasProvider` tells the platforms that are set up.
    package func trails(
        of message: StoredMessage, in topic: TopicState, for caller: Caller, hasProvider: (Platform) -> Bool
    )
        async throws(Problem)
        -> [DeliveryTrail]
    {
        var trails: [String: DeliveryTrail] = [:]
        let isShown = { (user: UserID) in topic.role == .manager || user == caller.user }
        let audience = audiences.audience(of: topic).filter { $0.since < message.record.stamp && isShown($0.user) }
        let isStale = records.node.time - message.record.stamp.time > DispatchLimits.messageAge.milliseconds
        for device in audience {
            let state = await presence.state(of: device, for: message.record)
            var trail = DeliveryTrail(userId: device.user.description, deviceId: device.id, platform: device.platform)
            if !hasProvider(device.platform) { trail.status = .noProvider }
            if state.hasReceived { trail.receipt = state.lastReceipt.map(Timestamp.init(milliseconds:)) }
            trails[trail.userId + device.id] = trail
        }
        let found = try await records.call(PrefixCall(RecordKey(.trail, topic.id.scope, Self.prefix(of: message.id))))
        for event in found.sorted(by: { $0.stamp < $1.stamp }).flatMap({
            (try? [TrailEvent](wireBytes: $0.value)) ?? []
        }) where isShown(event.user) {
            let user = event.user.description
            var trail =
                trails.removeValue(forKey: user + event.device)
                ?? DeliveryTrail(userId: user, deviceId: event.device, platform: event.platform)
            if let attempt = event.attempt { trail.attempts.append(attempt) }
            // A failure on one side of a partition, or of a later repeat, does not undo a delivery.
            if trail.status != .delivered, event.status != .pending { trail.status = event.status }
            trails[user + event.device] = trail
        }
        return trails.values.map { trail in
            var trail = trail
            if isStale, trail.status == .pending { trail.status = .expired }
            return trail
        }
    }

    private static func prefix(of messageID: String) -> String { messageID + "." }
}
