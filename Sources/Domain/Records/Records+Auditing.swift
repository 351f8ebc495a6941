import TocsinEventLoop
import TocsinReplication

/// Is shown every write, and gives the entries of the audit log that tell of it.
@CoreActor
package protocol WriteAuditor: AnyObject {
    /// False for a write that surely has no entry. It is asked first, since most writes have none and must not wait.
    func isConcerned(with writes: [RecordWrite], by author: Author) -> Bool
    /// Each entry must be in the write's own partition or in the directory.
    func entries(for writes: [RecordWrite], by author: Author) async -> [RecordWrite]
}

extension Records {
    package func auditWrites(with auditor: any WriteAuditor) { self.auditor = auditor }
}

extension RecordWrite {
    package var scope: Scope { draft.key.scope }
    package var code: RecordKind { draft.key.kind }
    package var home: RecordHome { partition == .directory ? .directory : .shard }

    package func isOf(_ kind: some AnyKind) -> Bool { kind.includes(draft.key) && kind.home == home }

    /// Nil if it is of another kind.
    package func contents<Owner, Name, Value>(as kind: Kind<Owner, Name, Value>) -> (
        owner: Owner, name: Name, value: Value
    )? {
        guard isOf(kind), let name = kind.name(in: draft.key) else { return nil }
        do {
            return (Owner(scope), name, try kind.coding.decode(draft.value))
        } catch {
            return nil
        }
    }
}
