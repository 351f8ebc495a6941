import TocsinCluster
import TocsinEventLoop
import TocsinMessaging
import TocsinModel
import TocsinReplication

/// The value of a check's or a rule's record.
struct Watcher<Settings: Codable & Equatable & Sendable>: Sendable, WireCodable {
    var name: String
    /// Nil once it has been deleted.
    var settings: Settings?
    var user: UserID
    /// Rises when a deleted name is used again.
    var generation: Int64
    /// When a rule's settings, or a check's schedule, last changed.
    var since: UnixMilliseconds

    func write(to writer: inout ByteWriter) {
        writer.write(name)
        writer.write(blob: settings.map(JSON.encode) ?? [])
        writer.write(user.scope)
        writer.write(number: generation)
        writer.write(number: since)
    }
}

extension Watcher {
    init(from reader: inout ByteReader) throws(WireError) {
        name = try reader.text()
        let json = try reader.blob()
        settings = json.isEmpty ? nil : try? JSON.decode(Settings.self, from: json)
        user = UserID(try reader.read())
        (generation, since) = (try reader.number(), try reader.number())
    }
}

/// Saves, finds and deletes the checks, or the rules, of topics.
@CoreActor
struct Watchers<Settings: Codable & Equatable & Sendable> {
    let records: Records
    let kind: RecordKind
    /// In the singular, for errors.
    let noun: String
    /// In all the topics of one owner.
    let limit: Int

    func key(named typed: String, in topic: TopicID) throws(Problem) -> RecordKey {
        let hash = derivedHash(noun, Array(try Name(typed, of: noun).folded.utf8))
        return RecordKey(kind, topic.scope, Base62.digits(from: hash, count: 12))
    }

    func notFound(_ name: String) -> Problem { .notFound(noun, name, cure: "GET /api/v1/\(noun)s lists them.") }

    /// Settings that are `alike` keep their time, so that a deployment which saves them again cannot hide a silence.
    func save(
        _ settings: Settings, named typed: String, in topic: TopicID, by user: UserID, copies: CopyCount,
        alike: (Settings, Settings) -> Bool = { $0 == $1 }
    )
        async throws(Problem)
    {
        let key = try key(named: typed, in: topic)
        let record = try await records.call(LookupCall([key], in: topic.scope.shard)).first
        let earlier: Watcher<Settings>? = record?.decoded()
        var watcher = Watcher(
            name: try Name(typed, of: noun).text, settings: settings, user: user, generation: earlier?.generation ?? 0,
            since: records.node.time)
        if earlier?.settings == nil {
            try await checkQuota(of: topic.owner)
            watcher.generation += 1
        } else if let earlier, let old = earlier.settings, alike(old, settings) {
            watcher.since = earlier.since
        }
        let draft = records.draft(key, value: watcher.wireBytes, after: record)
        try await records.write([draft], to: topic.scope.shard, copies: copies)
    }

    /// Records of the `dependent` kinds that have its name are emptied with it.
    func delete(named typed: String, in topic: TopicID, dependent: [RecordKind] = [], copies: CopyCount)
        async throws(Problem)
    {
        let key = try key(named: typed, in: topic)
        let keys = [key] + dependent.map { RecordKey($0, key.scope, key.name) }
        let found = try await records.call(LookupCall(keys, in: topic.scope.shard))
        guard var watcher: Watcher<Settings> = found.first(where: { $0.key == key })?.decoded(), watcher.settings != nil
        else { throw notFound(typed) }
        watcher.settings = nil
        let drafts = found.map { records.draft($0.key, value: $0.key == key ? watcher.wireBytes : [], after: $0) }
        try await records.write(drafts, to: topic.scope.shard, copies: copies)
    }

    /// The records of some kinds in some topics.
    func records(_ kinds: [RecordKind], in topics: [TopicID]) async throws(Problem) -> [RecordKey: Record] {
        let wanted = Set(topics.map(\.scope))
        var found: [RecordKey: Record] = [:]
        for owner in Set(wanted.map(\.owner)) {
            for record in try await records.call(ListCall(kinds, in: [owner], of: owner.shard)).records
            where wanted.contains(record.key.scope) {
                found[record.key] = record
            }
        }
        return found
    }

    private func checkQuota(of owner: UserID) async throws(Problem) {
        guard try await records.call(CountCall(kind, ownedBy: owner.scope)).count >= limit else { return }
        let all = try await records.call(ListCall([kind], in: [owner.scope], of: owner.scope.shard)).records
        guard all.count(where: { ($0.decoded() as Watcher<Settings>?)?.settings != nil }) < limit else {
            throw .quota("\(noun)s", limit: limit)
        }
    }
}

/// Throws for a setting that is given and out of its range.
func require(_ value: Int?, named name: String, in range: ClosedRange<Int>) throws(Problem) {
    guard let value, !range.contains(value) else { return }
    throw .invalid("field", "\"\(name)\" must be from \(range.lowerBound) to \(range.upperBound).")
}
