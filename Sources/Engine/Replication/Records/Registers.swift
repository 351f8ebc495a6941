import TocsinCollections

/// The winning version of every resident record that a node holds: on its disk, behind a bounded cache.
///
/// A read never suspends. A miss loads all that the owner has in the partition, and every commit is merged into what is
/// cached. So a read shows each commit that has been announced, and may show one that is flushed and about to be.
/// Only the thread that runs the `Replica` may use this object.
package final class Registers {
    package typealias Reader = (RegisterQuery) throws -> RegisterRows

    package static let defaultCacheBytes = 64 << 20
    /// About what an entry of the cache takes besides its records.
    private static let entryOverheadBytes = 128
    /// The most damaged rows, and the most failed reads, that wait to be dealt with.
    private static let troubleLimit = 1024

    package let cacheBytes: Int
    /// How many reads of the disk have failed. Each of them gave no records.
    package private(set) var failureCount = 0

    private let read: Reader
    /// The engine's own records about the cluster. They are few, and the roster must never depend on a read.
    private var pinned: RegisterSet
    private var cache: BoundedCache<RegisterQuery, RegisterSet>
    /// The queries that found nothing. They are kept apart, so that unknown names cannot push users out of the cache.
    private var misses: BoundedCache<RegisterQuery, Void>
    /// The partitions that have been given up, whose rows may still be on the disk.
    private var dropped = PartitionSet()
    private var damaged: Set<LanePosition> = []
    private var failedQueries: [RegisterQuery] = []
    private var lastFailure: (any Error)?

    /// The registers of a store that is empty.
    package convenience init() {
        self.init(pinned: [], cacheBytes: Self.defaultCacheBytes) { _ in RegisterRows() }
    }

    /// Throws if the cluster's members cannot be read.
    package convenience init(cacheBytes: Int, dropping: Set<Partition>, read: @escaping Reader) throws {
        let kinds = (0..<RecordKind.firstDomainCode).map(RecordKind.init)
        self.init(
            pinned: try kinds.flatMap { try read(.clusterKind($0, .cluster)).records }, cacheBytes: cacheBytes,
            read: read)
        for partition in dropping { dropped.insert(partition) }
    }

    private init(pinned: [Record], cacheBytes: Int, read: @escaping Reader) {
        self.pinned = RegisterSet(pinned)
        self.cacheBytes = cacheBytes
        self.read = read
        // A very large owner counts for less than it takes, or it would push out all others whenever it is used.
        cache = BoundedCache(limit: cacheBytes) { Self.entryOverheadBytes + min($0.byteCount, cacheBytes / 8) }
        misses = BoundedCache(limit: cacheBytes / 8) { _ in Self.entryOverheadBytes }
    }

    // MARK: Reads through the cache

    package subscript(partition: Partition, key: RecordKey) -> Record? {
        guard Self.isCluster(key.scope, in: partition) else { return set(of: key.scope, in: partition)[key] }
        return Self.isPinned(key.kind, in: key.scope) ? pinned[key] : set(for: .clusterRecord(key))[key]
    }

    /// The records of one kind in a scope's extent, sorted by key.
    package func records(_ kind: RecordKind, in scope: Scope, of partition: Partition) -> [Record] {
        Array(slice(of: kind, in: scope, of: partition))
    }

    /// The records of one kind in the extents of some scopes, in no particular order.
    package func records(_ kind: RecordKind, inAnyOf scopes: Set<Scope>, of partition: Partition) -> [Record] {
        scopes.filter { $0 == $0.owner || !scopes.contains($0.owner) }.flatMap {
            slice(of: kind, in: $0, of: partition)
        }
    }

    package func count(of kind: RecordKind, ownedBy owner: Scope, in partition: Partition) -> Int {
        slice(of: kind, in: owner, of: partition).count
    }

    package func hasAny(of kinds: [RecordKind], ownedBy owner: Scope, in partition: Partition) -> Bool {
        let owned = set(of: owner, in: partition)
        return kinds.contains { !owned.records($0, in: owner).isEmpty }
    }

    // MARK: Reads of the disk

    /// The records of one kind in some partitions, whoever owns them, sorted by key. It reads all of that kind.
    package func records(_ kind: RecordKind, of partitions: [Partition]) -> [Record] {
        let wanted = Set(partitions)
        let listed = attempt(.kind(kind))?.intact.filter { wanted.contains($0.partition) } ?? []
        return listed.compactMap { self[$0.partition, $0.record.key] }.sorted { $0.key < $1.key }
    }

    /// The directory's records of one kind that have a term. Some may lie under a deletion.
    package func records(_ kind: RecordKind, withTerm term: String) -> [Record] {
        attempt(.term(term, of: kind))?.records ?? []
    }

    /// The next owners who have a record in the directory, of a kind of which each has one.
    package func owners(of kind: RecordKind, after start: Scope, limit: Int) -> [Scope] {
        var owners: [Scope] = []
        var position = start
        while owners.count < limit {
            let page = attempt(.directoryPage(kind, afterScope: position, limit: limit))?.records ?? []
            guard let last = page.last else { break }
            owners += page.filter { self[.directory, $0.key] != nil }.map(\.key.scope)
            position = last.key.scope
        }
        return Array(owners.prefix(limit))
    }

    /// The next names of the directory's records of one kind that belong to no user.
    package func clusterNames(of kind: RecordKind, after name: String, limit: Int) -> [String] {
        attempt(.clusterPage(kind, afterName: name, limit: limit))?.records.map(\.key.name) ?? []
    }

    // MARK: Changes

    /// Takes in a record that has been flushed.
    func merge(_ record: Record, into partition: Partition) {
        let key = record.key
        // A partition is given records again only once its old rows are gone.
        dropped.remove(partition)
        guard key.kind.keeping == .resident else { return }
        guard Self.isCluster(key.scope, in: partition) else {
            return merge(record, intoAnswerTo: .owner(key.scope.owner, in: partition))
        }
        guard !Self.isPinned(key.kind, in: key.scope) else { return pinned.merge(record) }
        merge(record, intoAnswerTo: .clusterRecord(key))
        merge(record, intoAnswerTo: .clusterKind(key.kind, key.scope))
    }

    func drop(_ partition: Partition) {
        dropped.insert(partition)
        cache.removeAll { if case .owner(_, in: partition) = $0 { true } else { false } }
    }

    /// Forgets the cached records that have expired. The store removes its own, and does not say which.
    package func removeExpired(by time: UnixMilliseconds) {
        for query in cache.keys(where: { $0.records.contains { $0.hasExpired(by: time) } }) {
            cache.update(query) { $0.removeAll { $0.hasExpired(by: time) } }
        }
    }

    // MARK: Trouble with the disk

    /// The damaged rows that reads have come across since the last call.
    package func takeDamaged() -> [LanePosition] {
        defer { damaged = [] }
        return damaged.sorted()
    }

    /// Makes the reads that have failed again, and returns what those that succeed have found, and the latest error.
    package func retryFailedReads() -> (found: [(partition: Partition, record: Record)], failure: (any Error)?) {
        let queries = failedQueries
        failedQueries = []
        defer { lastFailure = nil }
        return (queries.flatMap { attempt($0)?.intact ?? [] }.filter { !dropped.contains($0.partition) }, lastFailure)
    }

    // MARK: The cache

    /// The cluster has a record for each device's token, which are too many to load as one owner's.
    private static func isCluster(_ scope: Scope, in partition: Partition) -> Bool {
        partition == .directory && scope.owner == .cluster
    }

    private static func isPinned(_ kind: RecordKind, in scope: Scope) -> Bool {
        kind.rawValue < RecordKind.firstDomainCode && scope == .cluster
    }

    private func slice(of kind: RecordKind, in scope: Scope, of partition: Partition) -> ArraySlice<Record> {
        guard Self.isCluster(scope, in: partition) else {
            return set(of: scope, in: partition).records(kind, in: scope)
        }
        return (Self.isPinned(kind, in: scope) ? pinned : set(for: .clusterKind(kind, scope))).records(kind, in: scope)
    }

    private func set(of scope: Scope, in partition: Partition) -> RegisterSet {
        dropped.contains(partition) ? RegisterSet() : set(for: .owner(scope.owner, in: partition))
    }

    private func set(for query: RegisterQuery) -> RegisterSet {
        if let known = cache[query] { return known }
        guard misses[query] == nil, let rows = attempt(query) else { return RegisterSet() }
        let found = RegisterSet(rows.records)
        if found.records.isEmpty { misses[query] = () } else { cache[query] = found }
        return found
    }

    private func merge(_ record: Record, intoAnswerTo query: RegisterQuery) {
        if misses.remove(query) != nil { cache[query] = RegisterSet() }
        cache.update(query) { $0.merge(record) }
    }

    private func attempt(_ query: RegisterQuery) -> RegisterRows? {
        do {
            let rows = try read(query)
            damaged.formUnion(rows.damaged.prefix(Self.troubleLimit - damaged.count))
            return rows
        } catch {
            failureCount += 1
            lastFailure = error
            if failedQueries.count < Self.troubleLimit, !failedQueries.contains(query) { failedQueries.append(query) }
            return nil
        }
    }
}
