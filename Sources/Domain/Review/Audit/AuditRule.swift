import TocsinEventLoop
import TocsinRecords
import TocsinReplication

/// One write, and what its records held before it.
@CoreActor
struct AuditedWrite {
    let writes: [RecordWrite]
    let author: Author
    /// The written records as they were, and the others that their rules have asked for.
    let earlier: RecordSet
    let records: Records

    /// What a record of the directory, or one that a rule has asked for, holds once the write is done.
    func value<Owner, Name, Value>(_ kind: Kind<Owner, Name, Value>, _ owner: Owner, _ name: Name) -> Value? {
        let key = kind.key(owner, name)
        if let written = writes.last(where: { $0.address == key.address })?.contents(as: kind) { return written.value }
        if let row = earlier[key] { return row.value }
        return kind.home == .directory ? records[key]?.value : nil
    }

    /// Whether the write also has a record of a kind, under a name.
    func has<Owner, Name, Value>(_ kind: Kind<Owner, Name, Value>, named name: Name) -> Bool {
        writes.contains { $0.contents(as: kind)?.name == name }
    }

    func name(of user: UserID) -> String { value(Kinds.user, user, NoName()) ?? user.description }
    func name(of team: TeamID) -> String { value(Kinds.team, team, NoName()) ?? team.description }
    func name(of topic: TopicID) -> String { value(Kinds.topic, topic, NoName()) ?? topic.description }
}

/// One record of a write, decoded.
struct RecordChange<Owner, Name, Value> {
    let owner: Owner
    let name: Name
    let value: Value
    /// Nil for a new record.
    let earlier: Value?
    let write: AuditedWrite
}

/// Says what the writes of one kind of record mean.
@CoreActor
struct AuditRule {
    let kind: any AnyKind
    /// The other records that the rule reads.
    let needs: @CoreActor (RecordWrite) -> [RecordAddress]
    let event: @CoreActor (RecordWrite, AuditedWrite) -> AuditEvent?

    /// A write that leaves its record as it was has no entry.
    ///
    /// - Parameters:
    ///   - isSignal: The record says all by being written, so that a person's write counts each time.
    ///   - describe: Returns nil for a change that is not worth an entry.
    init<Owner, Name, Value>(
        _ kind: Kind<Owner, Name, Value>, isSignal: Bool = false,
        needs: @escaping @CoreActor (Owner, Name) -> [RecordAddress] = { _, _ in [] },
        _ describe: @escaping @CoreActor (RecordChange<Owner, Name, Value>) -> AuditEvent?
    ) {
        self.kind = kind
        self.needs = { one in one.contents(as: kind).map { needs($0.owner, $0.name) } ?? [] }
        event = { one, write in
            let counts = isSignal ? write.author != .system : !write.earlier.hasValue(of: one)
            guard counts, let (owner, name, value) = one.contents(as: kind) else { return nil }
            let earlier = write.earlier[kind.key(owner, name)].map(\.value)
            return describe(RecordChange(owner: owner, name: name, value: value, earlier: earlier, write: write))
        }
    }
}
