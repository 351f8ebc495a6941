import TocsinReplication

extension Scope: RecordOwner {
    package init(_ scope: Scope) { self = scope }
    package var scope: Scope { self }
}

/// The owner of records that belong to no user.
package struct WholeCluster: RecordOwner {
    package init() {}
    package init(_ scope: Scope) {}
    package var scope: Scope { .cluster }
}

/// The owner of records that describe one shard.
package struct WholeShard: RecordOwner {
    package let scope: Scope

    package init(_ scope: Scope) { self.scope = scope }
    package init(_ shard: Partition) { scope = Scope(bytes: [UInt8(clamping: shard.index)]) }
}

/// The owner of one user's read marks in one topic. A member's are in the member's shard, and so go when they do.
package struct MarkScope: RecordOwner {
    package let scope: Scope

    package init(_ scope: Scope) { self.scope = scope }

    package init(of user: UserID, in topic: TopicID) {
        guard user != topic.owner else {
            scope = topic.scope
            return
        }
        let hash = derivedHash("member", topic.scope.bytes)
        // The first two bits keep it from being a topic's scope or the user's.
        scope = user.itemScope([hash[0] & 0x3F | 0x40] + hash[1...])
    }
}

/// The owner of one audit log's entries. A user's or a team's log goes when they do.
package struct AuditLogID: RecordOwner {
    /// The operator's log.
    package static let cluster = AuditLogID(Scope.cluster)

    package let scope: Scope

    package init(_ scope: Scope) { self.scope = scope }

    package init(of owner: UserID) {
        // The first three bits keep it from being the scope of a topic, of marks or of a measurement.
        scope = owner.itemScope([0x01])
    }

    package init(of team: TeamID) { self.init(of: team.owner) }
}

/// The owner of one user's summaries of one measurement.
package struct MeasurementID: RecordOwner {
    package let scope: Scope

    package init(_ scope: Scope) { self.scope = scope }

    package init(_ name: String, of user: UserID) {
        let hash = derivedHash("measurement", Array(name.utf8))
        // The first three bits keep it from being the scope of a topic or of marks.
        scope = user.itemScope([hash[0] & 0x1F | 0x20] + hash[1...])
    }
}
