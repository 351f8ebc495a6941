import TocsinCluster
import TocsinEventLoop
import TocsinModel
import TocsinReplication

extension RecordKind {
    /// In the directory: the `Profile` of a provider's user.
    static let profile = RecordKind(rawValue: 0x1D)
}

/// The users whom an OpenID Connect provider vouches for.
@CoreActor
final class ProviderUsers {
    private let records: Records
    private var profiles: [UserID: Profile] = [:]
    private var usersByHandle: [String: Set<UserID>] = [:]
    /// A user's first requests often come together, and share one write.
    private var writes: [UserID: Task<Result<Void, Problem>, Never>] = [:]

    init(records: Records) {
        self.records = records
        for record in records.node.replica.registers.records(.profile, of: .directory) { directoryChanged(by: record) }
    }

    func profile(of user: UserID) -> Profile? { profiles[user] }

    func user(called name: Name) throws(Problem) -> UserID? {
        let users = usersByHandle[name.folded] ?? []
        guard users.count <= 1 else {
            throw Problem(
                status: 409, code: "user_ambiguous",
                detail: "\(users.count) users go by \"\(name.text)\". Give the id of the one you mean, which "
                    + "GET /api/v1/me shows them.")
        }
        return users.first
    }

    /// Makes the user if need be, and keeps their profile up to date.
    func user(for identity: Identity) async throws(Problem) -> UserID {
        let id = try currentID(for: identity)
        let isNew = records[directory: RecordKey(.user, id.scope)] == nil
        guard isNew || profiles[id].map(identity.profile.replaces) ?? true else { return id }
        let outcome = await (writes[id] ?? write(identity, as: id, isNew: isNew)).value
        // An old name is no reason to turn somebody away.
        if isNew { try outcome.get() }
        return id
    }

    func directoryChanged(by record: Record) {
        guard record.key.kind == .profile || record.key.kind == .deletion else { return }
        let user = UserID(owning: record.key.scope)
        for handle in profiles[user]?.handles ?? [] {
            usersByHandle[handle]?.remove(user)
            if usersByHandle[handle]?.isEmpty == true { usersByHandle[handle] = nil }
        }
        let profile: Profile? = records[directory: RecordKey(.profile, user.scope)]?.decoded()
        profiles[user] = profile
        for handle in profile?.handles ?? [] { usersByHandle[handle, default: []].insert(user) }
    }

    /// A deleted user starts afresh, but only with a token that was issued after the deletion.
    private func currentID(for identity: Identity) throws(Problem) -> UserID {
        var generation = 0
        while true {
            let id = UserID(issuer: identity.profile.issuer, subject: identity.subject, generation: generation)
            guard let deletion = records[directory: RecordKey(.deletion, id.scope)] else { return id }
            guard identity.issuedAt > deletion.stamp.time else {
                throw Problem(
                    status: 401, code: "user_deleted",
                    detail: "This user was deleted after the token was issued. Sign in again for an empty account.")
            }
            generation += 1
        }
    }

    private func write(_ identity: Identity, as id: UserID, isNew: Bool) -> Task<Result<Void, Problem>, Never> {
        var drafts = isNew ? [records.cursorKeyDraft(for: id)] : []
        drafts.append(records.draft(RecordKey(.profile, id.scope), value: identity.profile.wireBytes))
        // Last, so that a node which has the user has the rest.
        drafts.append(records.draft(RecordKey(.user, id.scope), value: Array(identity.displayName.utf8)))
        let task = Task { [drafts] () async -> Result<Void, Problem> in
            defer { writes[id] = nil }
            do throws(Problem) {
                return .success(try await records.write(drafts, to: .directory, copies: CopyCount(minimum: 1)))
            } catch {
                return .failure(error)
            }
        }
        writes[id] = task
        return task
    }
}
