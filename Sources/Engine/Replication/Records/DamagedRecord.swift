/// A write under a replica's heads that the replica cannot read. Its row is garbled or has vanished, here or at the peer
/// from which its stretch was fetched. It keeps its place in its lane until it is repaired or written off.
package struct DamagedRecord: Equatable, Sendable {
    /// What the index still knows of the record.
    package struct Label: Equatable, Sendable {
        package let scope: Scope
        package let kind: RecordKind
        package let stamp: Stamp

        package init(scope: Scope, kind: RecordKind, stamp: Stamp) {
            self.scope = scope
            self.kind = kind
            self.stamp = stamp
        }
    }

    package let dot: Dot
    /// Nil if a row vanished before it was indexed, and its node stopped before it noticed. The record may then be
    /// anybody's in its shard.
    package let label: Label?

    package init(dot: Dot, label: Label?) {
        self.dot = dot
        self.label = label
    }
}
