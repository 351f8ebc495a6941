import TocsinAccounts
import TocsinCollections
import TocsinDispatch
import TocsinEventLoop
import TocsinFeed
import TocsinModel
import TocsinRecords
import TocsinReplication
import TocsinTopics

/// What is known of devices from moment to moment: their receipts, live streams and background pushes.
///
/// The records are in the user's shard, which its replicas read without waiting. Those that several nodes write at once are
/// kept for each node.
@CoreActor
package final class Presence {
    static let cacheLimit = 100_000
    private static let kinds = [Kinds.receipt.code, Kinds.liveStream.code, Kinds.wakes.code, Kinds.missedWake.code]

    private let records: Records
    private let views: FeedViews
    /// This node's own background pushes, by the device's fingerprint. They count before their record is stored.
    private var ownWakes = BoundedCache<UInt64, [UnixMilliseconds]>(limit: cacheLimit)

    package init(records: Records, views: FeedViews) {
        self.records = records
        self.views = views
    }

    /// Notes that a device has everything up to a position of its user's feed.
    package func acceptReceipt(from device: Registration, at position: FeedPosition, copies: CopyCount)
        async throws(Problem)
    {
        let key = Kinds.receipt.key(device.user, device.id)
        let earlier = try await records.read(key)
        let receipt = Receipt(viewDigest: position.viewDigest, heads: position.heads, after: earlier?.value)
        try await records.write(
            [key.write(receipt, at: records.nextStamp(above: earlier?.stamp))], by: .user(device.user), copies: copies)
    }

    /// Notes whether a device has a stream open at this node. The note lapses with this process.
    package func setStreaming(_ isOn: Bool, device: Registration) async {
        let key = Kinds.liveStream.key(device.user, DeviceAtNode(device.id, at: records.nodeName))
        await note(key.write(isOn ? records.incarnation : nil, at: records.nextStamp()))
    }

    /// Counts a background push against the device's budget, before it is sent.
    func noteWake(of device: Registration) async {
        let key = Kinds.wakes.key(device.user, DeviceAtNode(device.id, at: records.nodeName))
        let earlier = (records[key]?.value.map(\.time) ?? []) + (ownWakes[device.fingerprint] ?? [])
        let times = Array(Set(earlier + [records.time]).sorted().suffix(Ladder.wakeBudget))
        ownWakes[device.fingerprint] = times
        await note(key.write(times.map(Stamp.init(time:)), at: records.nextStamp()))
    }

    func noteMissedWake(of device: Registration) async {
        await note(Kinds.missedWake.key(device.user, device.id).write((), at: records.nextStamp()))
    }

    /// Whether `state` would be empty, as this node can tell without a read.
    func knowsNothing(of device: Registration) -> Bool {
        let user = device.user
        return records.isCurrent(for: user) && !device.isSilentFirst && ownWakes.isEmpty
            && !records.hasAny(of: Self.kinds, inShardOf: user)
    }

    /// From a replica of the user's shard, wherever that is. When none answers, nothing is known that could spare a push.
    func state(of device: Registration, for message: StoredMessage?) async -> Ladder.Device {
        if knowsNothing(of: device) { return Ladder.Device() }
        let user = device.user
        let receiptKey = Kinds.receipt.key(user, device.id)
        let missedWakeKey = Kinds.missedWake.key(user, device.id)
        let places = records.members.map { DeviceAtNode(device.id, at: $0) }
        let addresses = places.flatMap { [Kinds.liveStream.key(user, $0).address, Kinds.wakes.key(user, $0).address] }
        guard let found = try? await records.read(addresses + [receiptKey.address, missedWakeKey.address]) else {
            return Ladder.Device()
        }
        var state = Ladder.Device()
        state.isSilentFirst = device.options.isSilentFirst
        state.lastMissedWake = found.stamp(of: missedWakeKey)?.time
        if let receipt = found[receiptKey] {
            state.lastReceipt = receipt.stamp.time
            if let message { state.hasReceived = receipt.value.covers(message, viewDigest: views.digest(of: user)) }
        }
        state.isStreaming = found.rows(Kinds.liveStream).contains { row in
            guard let incarnation = row.value else { return false }
            return records.isUp(row.name.node, incarnation: incarnation)
        }
        let wakes = found.rows(Kinds.wakes).flatMap(\.value).map(\.time) + (ownWakes[device.fingerprint] ?? [])
        state.wakes = Set(wakes).sorted()
        return state
    }

    /// A note that is lost costs at most a push that was not needed, so a failure is not passed on.
    private func note(_ write: RecordWrite) async { try? await records.write([write], by: .system) }
}
