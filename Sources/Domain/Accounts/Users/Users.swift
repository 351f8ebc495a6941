import TocsinCluster
import TocsinCrypto
import TocsinEventLoop
import TocsinModel
import TocsinReplication

/// Accounts, which the operator or a provider makes, and only the operator changes.
@CoreActor
package struct Users {
    let records: Records
    let hasher: PasswordHasher
    let providerUsers: ProviderUsers

    init(records: Records, hasher: PasswordHasher) {
        self.records = records
        self.hasher = hasher
        providerUsers = ProviderUsers(records: records)
    }

    package var exist: Bool { !records.node.replica.registers.records(.user, of: .directory).isEmpty }

    /// Sorted by id.
    package var all: [User] {
        records.node.replica.registers.records(.user, of: .directory).compactMap { self[UserID(owning: $0.key.scope)] }
    }

    package subscript(id: UserID) -> User? {
        guard let record = records[directory: RecordKey(.user, id.scope)] else { return nil }
        let profile = providerUsers.profile(of: id)
        return User(
            id: id.description, name: record.text, disabled: !standing(of: id).isOn, issuer: profile?.issuer,
            email: profile?.email)
    }

    /// Finds a user by id, by name or by e-mail address. People choose their own names at a provider, so a name that
    /// the operator has given comes first, and one that several of the provider's users have means none of them.
    package func find(_ reference: String) throws(Problem) -> (id: UserID, user: User) {
        let name = try? Name(reference, of: "user")
        for case let id? in [UserID(reference), name.map(currentID)] {
            if let user = self[id] { return (id, user) }
        }
        // Nor may a chosen name stand in for an id whose user is gone, or has yet to come.
        guard let name, UserID(name.folded) == nil, let id = try providerUsers.user(called: name), let user = self[id]
        else {
            throw .notFound("user", reference)
        }
        return (id, user)
    }

    /// Making a user twice gives the same user, unless that would need another password.
    package func create(name typed: String, password: String?, copies: CopyCount) async throws(Problem) -> User {
        let name = try Name(typed, of: "user")
        let id = currentID(for: name)
        var drafts: [Draft] = []
        if let password, self[id] != nil {
            guard try await hasher.verify(password, against: self.password(of: id)?.text) else {
                throw Problem(
                    status: 409, code: "user_exists",
                    detail: "That user exists, with another password. Set a new one with PATCH /api/v1/users/{user}.")
            }
        } else if let password {
            drafts.append(try await passwordDraft(password, for: id))
        }
        let user = self[id] ?? User(id: id.description, name: name.text)
        if self[id] == nil { drafts.append(records.cursorKeyDraft(for: id)) }
        // Last, so that a node which has the user has the rest.
        drafts.append(records.draft(RecordKey(.user, id.scope), value: Array(user.name.utf8)))
        try await records.write(drafts, to: .directory, copies: copies)
        return user
    }

    /// A new password ends every sign-in that was made with an earlier one.
    package func update(_ reference: String, disabled: Bool?, password: String?, copies: CopyCount)
        async throws(Problem) -> User
    {
        var (id, user) = try find(reference)
        guard password == nil || user.issuer == nil else {
            throw .invalid("request", "This user signs in at a provider, and cannot have a password here.")
        }
        var drafts: [Draft] = []
        if let password { drafts.append(try await passwordDraft(password, for: id)) }
        if let disabled {
            let stamp = records.node.nextStamp()
            let value = standing(of: id).set(to: !disabled, at: stamp).wireBytes
            drafts.append(Draft(key: RecordKey(.standing, id.scope), stamp: stamp, value: value))
            user.disabled = disabled
        }
        guard !drafts.isEmpty else { throw .invalid("request", "Give \"disabled\" or \"password\".") }
        try await records.write(drafts, to: .directory, copies: copies)
        return user
    }

    /// Removes the user with all their topics, messages, tokens and devices, from every node.
    package func delete(_ reference: String, copies: CopyCount) async throws(Problem) {
        let scope = try find(reference).id.scope
        // The shard goes first: if that fails, the user is still there to be deleted again.
        for partition in [scope.shard, .directory] {
            try await records.write([records.draft(RecordKey(.deletion, scope))], to: partition, copies: copies)
        }
    }

    func standing(of id: UserID) -> Switch {
        records[directory: RecordKey(.standing, id.scope)]?.decoded() ?? .alwaysOn
    }
    func password(of id: UserID) -> Record? { records[directory: RecordKey(.password, id.scope)] }
    package func isEnabled(_ id: UserID) -> Bool {
        records[directory: RecordKey(.user, id.scope)] != nil && standing(of: id).isOn
    }

    /// The id of the name's first generation that has not been deleted.
    func currentID(for name: Name) -> UserID {
        var generation = 0
        while true {
            let id = UserID(name: name, generation: generation)
            if records[directory: RecordKey(.deletion, id.scope)] == nil { return id }
            generation += 1
        }
    }

    private func passwordDraft(_ password: String, for id: UserID) async throws(Problem) -> Draft {
        let hash = try await hasher.hash(password)
        return records.draft(RecordKey(.password, id.scope), value: Array(hash.utf8))
    }
}

extension Records {
    /// Every new user needs one.
    func cursorKeyDraft(for user: UserID) -> Draft {
        draft(RecordKey(.cursorKey, user.scope, Hex.encode(SecureRandom.bytes(6))), value: SecureRandom.bytes(32))
    }
}
