import Foundation
import Testing
import TocsinReplication
import TocsinSQLite

@testable import TocsinStore

extension Scope {
    static let owner = Scope(high: 1, low: 0)
    static let topic = Scope(high: 1, low: 1)
    static let otherTopic = Scope(high: 1, low: 2)
}

extension RecordKind {
    static let resident = RecordKind(rawValue: 0x20)
    static let stored = RecordKind(rawValue: 0x40)
    static let message = RecordKind(rawValue: 0x80)
}

extension Draft {
    static func message(_ name: String, in scope: Scope = .topic, stamp: Int64 = 1, expiry: Int64? = nil) -> Draft {
        Draft(key: RecordKey(.message, scope, name), stamp: Stamp(time: stamp), expiry: expiry, value: [1, 2, 3])
    }

    static func register(_ kind: RecordKind, in scope: Scope = .topic, stamp: Int64) -> Draft {
        Draft(key: RecordKey(kind, scope), stamp: Stamp(time: stamp))
    }
}

extension ChangePage {
    var names: [String] { records.map(\.record.key.name) }
}

/// A store in a folder of its own, which goes with it.
final class StoreFile {
    let partition = Scope.owner.shard
    let folder = FileManager.default.temporaryDirectory.appending(path: "tocsin-store-\(UUID())")
    let path: String
    private(set) var store: RecordStore

    init() throws {
        try FileManager.default.createDirectory(at: folder, withIntermediateDirectories: true)
        path = folder.appending(path: "records.db").path
        store = try RecordStore(path: path)
    }

    deinit { try? FileManager.default.removeItem(at: folder) }

    func reopen() throws {
        store.close()
        store = try RecordStore(path: path)
    }

    func batch(_ drafts: [Draft], origin: Int64 = 1) -> Batch {
        let lane = Lane(partition, Origin(rawValue: origin))
        let head = store.memory.heads[partition]?[lane.origin] ?? 0
        let records = zip(drafts, (head + 1)...).map { Record($0, dot: Dot(lane.origin, $1)) }
        return Batch(lane: lane, after: head, through: head + Int64(drafts.count), records: records)
    }

    @discardableResult func append(_ drafts: Draft..., origin: Int64 = 1) throws -> Batch {
        let batch = batch(drafts, origin: origin)
        _ = try store.commit(Commit(batches: [batch]))
        return batch
    }

    func changes(after cursor: ChangePage? = nil, limit: Int = 100, at time: Int64 = 0) throws -> ChangePage {
        var query = ChangeQuery(
            scope: .owner, kinds: [.message, .stored], after: cursor?.through ?? Heads(), limit: limit)
        query.excused = cursor?.excused ?? Heads()
        return try store.changes(query, at: time)
    }

    /// A new store with what this one sends, as bytes, when a lane is fetched from it.
    func copyToPeer(_ lane: Lane) throws -> StoreFile {
        var writer = ByteWriter()
        try PeerMessage.fetched(store.withIndexes { try store.batches(after: [LanePosition(lane, 0)]) }).write(
            to: &writer)
        var reader = ByteReader(writer.bytes)
        let peer = try StoreFile()
        if case .fetched(let batches) = try PeerMessage(type: reader.byte(), from: &reader) {
            _ = try peer.store.commit(Commit(batches: batches))
        }
        return peer
    }

    func tidy(_ order: TidyOrder) throws {
        for _ in 0..<100 where try !store.tidy(order).hasMore { return }
        Issue.record("tidying does not end")
    }

    func rowCount() throws -> Int64? { try store.database.first("SELECT count(*) FROM records") { $0.integer(0) } }
}
