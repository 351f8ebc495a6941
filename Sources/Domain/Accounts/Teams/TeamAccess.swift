import TocsinModel
import TocsinRecords

/// A team that has been found for one of its members, or for the operator.
package struct TeamAccess: Sendable {
    package let id: TeamID
    package let name: String
    /// The operator counts as a manager.
    package let role: Role
    package let author: Author

    package var team: Team { Team(id: id.description, name: name, role: author == .operator ? nil : role) }

    package func require(_ needed: Role) throws(Problem) {
        guard role < needed else { return }
        throw .forbidden(
            "You are a \(role.rawValue) of this team, and this needs a \(needed.rawValue). Ask one of its managers.")
    }
}
