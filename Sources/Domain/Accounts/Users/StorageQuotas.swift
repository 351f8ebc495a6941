import TocsinEventLoop
import TocsinModel
import TocsinRecords

/// What users and teams keep, and the quotas that the operator gives them.
@CoreActor
package struct StorageQuotas {
    static let largestUserLimit = 100
    /// A pebibyte, which JavaScript's numbers still hold exactly.
    static let greatestQuotaBytes = 1 << 50

    private let records: Records
    private let users: Users
    private let limits: StorageLimits

    package init(records: Records, users: Users, limits: StorageLimits) {
        self.records = records
        self.users = users
        self.limits = limits
    }

    package func use(of account: AccountAccess) async throws(Problem) -> StorageUse {
        guard let user = users.person(account.user) else { throw .notFound("user", account.user.description) }
        return use(of: user, id: account.user, usedBytes: try await limits.usedBytes(of: account.user))
    }

    /// The users who keep the most, largest first.
    package func largest(for _: Operator) async -> [StorageUse] {
        let all = await limits.largestOwners().compactMap { id, usedBytes in
            users.person(id).map { use(of: $0, id: id, usedBytes: usedBytes) }
        }
        return Array(all.prefix(Self.largestUserLimit))
    }

    /// Zero is no limit, and nil goes back to the default. Nothing is deleted of a user who keeps more.
    package func setQuota(_ bytes: Int?, of reference: String, by _: Operator, copies: CopyCount) async throws(Problem)
    {
        try await setQuota(bytes, of: try users.find(reference).id, copies: copies)
    }

    package func setQuota(_ bytes: Int?, of team: TeamID, by _: Operator, copies: CopyCount) async throws(Problem) {
        try await setQuota(bytes, of: team.owner, copies: copies)
    }

    private func setQuota(_ bytes: Int?, of id: UserID, copies: CopyCount) async throws(Problem) {
        guard (0...Self.greatestQuotaBytes).contains(bytes ?? 0) else {
            throw .invalid("field", "\"quotaBytes\" must be from 0, which is no limit, to \(Self.greatestQuotaBytes).")
        }
        let write = Kinds.storageQuota.key(id).write(bytes.map { UInt64($0) }, at: records.nextStamp())
        try await records.write([write], by: .operator, copies: copies)
    }

    private func use(of user: Person, id: UserID, usedBytes: Int) -> StorageUse {
        let quota = limits.quota(of: id)
        return StorageUse(
            userId: user.id, userName: user.name, usedBytes: usedBytes, quotaBytes: quota.bytes,
            defaultQuota: quota.isDefault)
    }
}
