import TocsinReplication

/// The records of the directory that must be found when their owner is not known, and the terms that find them.
///
/// Each node keeps its own table of the terms. A kind that is added here is indexed at the next start.
package enum Lookups {
    package static let terms: LookupTerms = [
        Kinds.token.code: { [$0.key.name] },
        Kinds.membership.code: { record in
            TopicID(record.key.name).map { [$0.description, $0.owner.description] } ?? []
        },
        Kinds.profile.code: { (try? Kinds.profile.coding.decode($0.value))?.handles ?? [] },
    ]
}
