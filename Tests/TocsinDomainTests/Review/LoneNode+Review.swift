import Testing
import TocsinAccounts
import TocsinInMemory
import TocsinModel
import TocsinRecords
import TocsinReview

extension LoneNode {
    /// Whom a token's secret stands for, as a request that shows it finds out.
    func caller(showing secret: String?) throws -> Caller {
        guard case .user(let caller) = try domain.authenticator.principal(forToken: secret ?? "") else {
            throw Problem.forbidden("The token is no user's.")
        }
        return caller
    }

    func token(labelled label: String, of user: Caller) async throws -> Token {
        try await domain.tokens.create(
            for: AccountAccess(user), label: label, scope: .full, topics: nil, lifetimeSeconds: nil, copies: CopyCount()
        )
    }

    var auditLog: AuditLog { AuditLog(records: domain.records, users: domain.users, teams: domain.teams) }

    /// A whole log, oldest first. Nil stands for the operator.
    func audit(for caller: Caller?, team: String? = nil, action: String? = nil, pageSize: Int = 1000) async throws
        -> [AuditEntry]
    {
        let principal = try caller.map(Principal.user) ?? .operator(domain.operator)
        var entries: [AuditEntry] = []
        var next: String?
        repeat {
            let page = try await auditLog.page(
                ofTeam: team, action: action, for: principal, page: next, limit: pageSize)
            entries += page.items
            next = page.next
        } while next != nil
        return entries.reversed()
    }
}

extension AuditEntry {
    /// Who did what to what.
    var line: String { "\(by.name) \(action) \(subject)" }
}
