import TocsinAccounts
import TocsinModel
import TocsinRecords

/// Proof that a caller may read one owner's metrics.
package struct MetricsAccess: Sendable {
    let owner: UserID
}

extension MetricsAccess {
    /// The caller's own.
    package init(_ caller: Caller) throws(Problem) {
        try caller.require(.readMetrics)
        owner = caller.user
    }

    /// Every member may read a team's.
    package init(_ team: TeamAccess) { owner = team.id.owner }
}
