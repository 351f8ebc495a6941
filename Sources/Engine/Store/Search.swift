import Glibc
import TocsinReplication

/// Gives the text by which an entry is found, in the form that queries are in, and without NUL.
package typealias EntryText = @Sendable (Record) -> String

/// Asks a replica for the live entries of the first kind, 0x80, whose text has all of some phrases.
package struct SearchQuery: Equatable, Sendable {
    /// All in one shard.
    package var scopes: Set<Scope>
    package var phrases: [String]
    /// Both ends are exclusive.
    package var after = HistoryQuery.Bound.first
    package var before = HistoryQuery.Bound.last
    package var isDescending: Bool
    package var limit: Int

    package init(scopes: Set<Scope>, phrases: [String], isDescending: Bool, limit: Int) {
        self.scopes = scopes
        self.phrases = phrases
        self.isDescending = isDescending
        self.limit = limit
    }

    /// Whether one place comes before another in the reply.
    package func ranks(_ first: HistoryQuery.Bound, before second: HistoryQuery.Bound) -> Bool {
        isDescending ? second.precedes(first) : first.precedes(second)
    }

    /// Leaves out a place, and all that would come after it in the reply.
    package mutating func end(at place: HistoryQuery.Bound) {
        if isDescending { after = place } else { before = place }
    }
}

/// A search between two of its steps.
package struct Search: Sendable {
    struct Hit {
        let place: HistoryQuery.Bound
        let position: Int64
    }

    /// Once a page of hits is found, the query's range shrinks to leave out anything that ranks after them.
    var query: SearchQuery
    let partition: Partition
    let time: UnixMilliseconds
    /// The positions that are left to look at. Nil before the first step.
    var remaining: Range<Int64>?
    var hits: [Hit] = []
    /// Set by the last step.
    package internal(set) var page: HistoryPage?

    package init(_ query: SearchQuery, in partition: Partition, at time: UnixMilliseconds) {
        self.query = query
        self.partition = partition
        self.time = time
    }

    func wants(_ place: HistoryQuery.Bound) -> Bool { query.after.precedes(place) && place.precedes(query.before) }

    func matches(_ text: String) -> Bool {
        text.withCString { text in query.phrases.allSatisfy { strstr(text, $0) != nil } }
    }

    /// Keeps one hit more than the limit, which tells that there is another page.
    mutating func keepBestHits() {
        let query = query
        hits.sort { query.ranks($0.place, before: $1.place) }
        guard hits.count > query.limit else { return }
        hits.removeLast(hits.count - query.limit - 1)
        self.query.end(at: hits[query.limit].place)
    }
}

extension HistoryQuery.Bound {
    package init(of record: Record) { self.init(stamp: record.stamp, name: record.key.name) }

    func precedes(_ other: Self) -> Bool { (stamp, name) < (other.stamp, other.name) }
}
