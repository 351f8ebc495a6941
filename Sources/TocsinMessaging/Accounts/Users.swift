import TocsinCluster
import TocsinCrypto
import TocsinEventLoop
import TocsinModel
import TocsinReplication

/// Accounts, which only the operator makes and changes.
@CoreActor
package struct Users {
    let records: Records
    let hasher: PasswordHasher

    package var exist: Bool { !records.node.replica.registers.records(.user, of: .directory).isEmpty }

    /// Sorted by id.
    package var all: [User] {
        records.node.replica.registers.records(.user, of: .directory).compactMap { self[UserID(owning: $0.key.scope)] }
    }

    package subscript(id: UserID) -> User? {
        records[directory: RecordKey(.user, id.scope)].map {
            User(id: id.description, name: $0.text, disabled: !standing(of: id).isOn)
        }
    }

    /// Finds a user by id or by name.
    package func find(_ reference: String) throws(Problem) -> (id: UserID, user: User) {
        let candidates = [UserID(reference), (try? Name(reference, of: "user")).map(currentID)]
        for case let id? in candidates {
            if let user = self[id] { return (id, user) }
        }
        throw .notFound("user", reference)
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
        if self[id] == nil {
            let key = RecordKey(.cursorKey, id.scope, Hex.encode(SecureRandom.bytes(6)))
            drafts.append(records.draft(key, value: SecureRandom.bytes(32)))
        }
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
    func isEnabled(_ id: UserID) -> Bool {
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
