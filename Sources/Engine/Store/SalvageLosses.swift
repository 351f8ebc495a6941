import TocsinSQLite

/// How many rows a salvage has kept, and how many of each sort it has left behind.
package struct SalvageLosses: Sendable {
    package var damage = DatabaseDamage()
    package var keptCount = 0
    package var messageCount = 0
    /// Rows that are known to be no messages, such as tokens and settings.
    package var otherCount = 0
    /// Rows that were lost before any index had listed them.
    package var unknownCount = 0
    /// False if the file has also lost the means to tell how many rows it had, so that the counts may be too low.
    package var isExact = true

    package var lostCount: Int { messageCount + otherCount + unknownCount }
}

extension SalvageLosses {
    /// Counts the rows that a damaged file once had, and that are not among those kept.
    ///
    /// - Parameter damagedKinds: By position, the kinds that the rows which fail their checksums claim to have.
    init(of source: Database, kept: RangeSet<Int64>, damagedKinds: [Int64: Int64], damage: DatabaseDamage) {
        self.damage = damage
        var lostKinds = damagedKinds
        // Two indexes list every row, and either may be damaged too.
        let listings: [StaticString] = ["SELECT position, kind FROM by_lane", "SELECT position, kind FROM by_scope"]
        let hasWholeIndex = listings.contains { listing in
            let outcome: Void? = try? source.forEach(listing) { row in
                let position = row.integer(0)
                if position > 0, !kept.contains(position) { lostKinds[position] = row.integer(1) }
                return true
            }
            return outcome != nil
        }
        keptCount = kept.ranges.reduce(0) { $0 + $1.count }
        messageCount = lostKinds.values.count { $0 == 0x80 }
        otherCount = lostKinds.count - messageCount

        let indexed = try? source.first("SELECT indexed_through FROM progress") { $0.integer(0) }
        let last = try? source.first("SELECT max(position) FROM records") { $0.integer(0) }
        isExact = hasWholeIndex && indexed != nil && last != nil
        guard let indexed, let last, indexed >= 0, indexed < last, last < .max else { return }
        // No row is removed before it is indexed, so each later position had one.
        let unread = RangeSet(indexed + 1..<last + 1).subtracting(kept)
        unknownCount = unread.ranges.reduce(0) { $0 + $1.count } - lostKinds.keys.count(where: unread.contains)
    }
}
