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

    func write(_ isBlocked: Bool, of other: UserID, by user: UserID) -> RecordWrite {
        let key = Kinds.block.key(user, other.description)
        return key.write(isBlocked, at: records.nextStamp(above: records.stamp(of: key)))
    }
}
