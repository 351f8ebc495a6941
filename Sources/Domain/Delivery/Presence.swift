import TocsinCluster
import TocsinDispatch
import TocsinEventLoop
import TocsinModel
import TocsinReplication

/// What is known of devices from moment to moment: their receipts, live streams and background pushes.
///
/// The records are in the user's shard, which its replicas keep in memory. Those that several nodes
/// write at once are kept for each node.
@CoreActor
package final class Presence {
    /// Finds a record of the user's shard.
    private typealias Lookup = (RecordKey) -> Record?

    private let records: Records
    private let views: FeedViews
    /// This node's own background pushes, which count before their record is stored.
    private var ownWakes: [UInt64: [UnixMilliseconds]] = [:]

    init(records: Records, views: FeedViews) {
        self.records = records
        self.views = views
    }

    /// Notes that a device has everything up to a position of its user's feed.
    package func acceptReceipt(from device: Registration, at position: FeedPosition, copies: CopyCount)
        async throws(Problem)
    {
        let key = RecordKey(.receipt, device.user.scope, device.id)
        let earlier = try await records.call(LookupCall([key], in: key.scope.shard)).first
        let receipt = Receipt(position, after: earlier?.decoded())
        try await records.write(
            [records.draft(key, value: receipt.wireBytes, after: earlier)], to: key.scope.shard, copies: copies)
    }

    /// The fingerprint of the device that a record is the receipt of.
    package static func device(ofReceipt record: Record) -> UInt64? {
        record.key.kind == .receipt
            ? Registration.fingerprint(of: record.key.name, user: UserID(record.key.scope)) : nil
    }

    /// Notes whether a device has a stream open at this node. The note lapses with this process.
    package func setStreaming(_ isOn: Bool, device id: String, of user: UserID) async {
        var writer = ByteWriter()
        if isOn { writer.write(word: records.node.replica.incarnation) }
        await note(records.draft(key(.liveStream, id, of: user, at: records.node.name), value: writer.bytes))
    }

    /// Counts a background push against the device's budget, before it is sent.
    package func noteWake(of device: Registration) async {
        let (key, now) = (key(.wakes, device.id, of: device.user, at: records.node.name), records.node.time)
        let earlier =
            Self.times(in: records.node.replica.registers[key.scope.shard, key])
            + ownWakes[device.fingerprint, default: []]
        let times = Array(Set(earlier + [now]).sorted().suffix(Ladder.wakeBudget))
        ownWakes[device.fingerprint] = times
        await note(records.draft(key, value: times.map(Stamp.init(time:)).wireBytes))
    }

    package func noteMissedWake(of device: Registration) async {
        await note(records.draft(RecordKey(.missedWake, device.user.scope, device.id)))
    }

    /// From a replica of the user's shard, wherever that is. When none answers, nothing is known that could spare a push.
    package func state(of device: Registration, for message: Record?) async -> Ladder.Device {
        let (scope, local) = (device.user.scope, records.node)
        if local.replica.holding(of: scope.shard).isCurrent {
            let isKnown = [RecordKind.receipt, .liveStream, .wakes, .missedWake].contains {
                local.replica.registers.count(of: $0, ownedBy: scope, in: scope.shard) > 0
            }
            guard isKnown || device.options.isSilentFirst || !ownWakes.isEmpty else { return Ladder.Device() }
            return state(of: device, for: message) { local.replica.registers[scope.shard, $0] }
        }
        let keys =
            [RecordKind.receipt, .missedWake].map { RecordKey($0, scope, device.id) }
            + local.replica.roster.names.flatMap { node in
                [RecordKind.liveStream, .wakes].map { key($0, device.id, of: device.user, at: node) }
            }
        guard let found = try? await records.call(LookupCall(keys, in: scope.shard)) else { return Ladder.Device() }
        return state(of: device, for: message) { key in found.first { $0.key == key } }
    }

    private func state(of device: Registration, for message: Record?, lookup: Lookup) -> Ladder.Device {
        var state = Ladder.Device()
        state.isSilentFirst = device.options.isSilentFirst
        if let receipt = lookup(RecordKey(.receipt, device.user.scope, device.id)) {
            state.lastReceipt = receipt.stamp.time
            if let message, let value: Receipt = receipt.decoded() {
                state.hasReceived = value.covers(message, in: views.view(of: device.user))
            }
        }
        var wakes = Set(ownWakes[device.fingerprint] ?? [])
        for node in records.node.replica.roster.names {
            var reader = ByteReader(lookup(key(.liveStream, device.id, of: device.user, at: node))?.value ?? [])
            if let incarnation = try? reader.word(), records.node.replica.isUp(node, incarnation: incarnation) {
                state.isStreaming = true
            }
            if device.platform.hasBackgroundPushes {
                wakes.formUnion(Self.times(in: lookup(key(.wakes, device.id, of: device.user, at: node))))
            }
        }
        state.wakes = wakes.sorted()
        state.lastMissedWake = lookup(RecordKey(.missedWake, device.user.scope, device.id))?.stamp.time
        return state
    }

    private static func times(in record: Record?) -> [UnixMilliseconds] {
        record.flatMap { try? [Stamp](wireBytes: $0.value) }?.map(\.time) ?? []
    }

    private func key(_ kind: RecordKind, _ device: String, of user: UserID, at node: NodeName) -> RecordKey {
        RecordKey(kind, user.scope, "\(device).\(node)")
    }

    /// A note that is lost costs at most a push that was not needed, so a failure is not passed on.
    private func note(_ draft: Draft) async {
        try? await records.write([draft], to: draft.key.scope.shard, copies: CopyCount(minimum: 1))
    }
}
