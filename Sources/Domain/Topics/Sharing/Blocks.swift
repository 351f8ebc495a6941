import TocsinAccounts
import TocsinEventLoop
import TocsinModel
import TocsinRecords
import TocsinReplication

/// The people from whom each user takes no topics.
@CoreActor
package struct Blocks {
    static let perUserLimit = 10_000

    let records: Records
    let users: Users

    package func all(of account: AccountAccess) -> [Person] {
        records.rows(Kinds.block, of: account.user).filter(\.value).compactMap { row in
            UserID(row.name).flatMap { users[$0] }.map { Person(id: $0.id, name: $0.name) }
        }
    }

    /// Lifting a block that is not there is no error. It brings back no topic.
    package func lift(_ reference: String, for account: AccountAccess, copies: CopyCount) async throws(Problem) {
        let other = try users.find(reference).id
        guard isBlocked(other, by: account.user) else { return }
        try await records.write([write(false, of: other, by: account.user)], by: account.author, copies: copies)
    }

    func isBlocked(_ other: UserID, by user: UserID) -> Bool {
        records[Kinds.block.key(user, other.description)]?.value == true
    }

    func write(blocking other: UserID, by user: UserID) throws(Problem) -> RecordWrite {
        guard other != user else { throw .invalid("request", "You cannot block yourself.") }
        guard
            records.has(Kinds.block.key(user, other.description))
                || records.count(Kinds.block, of: user) < Self.perUserLimit
        else { throw .quota("blocks", limit: Self.perUserLimit) }
        return write(true, of: other, by: user)
    }

    private func write(_ isBlocked: Bool, of other: UserID, by user: UserID) -> RecordWrite {
        let key = Kinds.block.key(user, other.description)
        return key.write(isBlocked, at: records.nextStamp(above: records.stamp(of: key)))
    }
}
