import TocsinRecords
import TocsinReplication
import TocsinTopics

/// How far a client has read its feed. It means the same on every replica.
package struct FeedPosition: Sendable {
    /// The topics that the places are good for. Nil is any, before anything has been read.
    private(set) var view: FeedView?
    /// One for each source of the view.
    private(set) var places: [SourcePosition] = []
    var directory = DirectoryPosition()
    var owedMarks: OwedMarks?
    var joining: JoiningTopic?

    package static let start = FeedPosition()

    /// See `FeedView.digest`.
    package var viewDigest: UInt64 { view?.digest ?? 0 }

    /// How far the client has come in each owner's records.
    package var heads: [UserID: Heads] {
        Dictionary(uniqueKeysWithValues: zip(view?.sources ?? [], places).map { ($0.owner, $1.heads) })
    }

    /// Whether the client is owed something that a lagging replica could not give.
    package var isOwed: Bool { owedMarks != nil || places.contains { $0.owesTopics } }

    /// An owner who is not in view has no place.
    subscript(owner: UserID) -> SourcePosition {
        get { index(of: owner).map { places[$0] } ?? SourcePosition(isAtStart: true) }
        set { if let index = index(of: owner) { places[index] = newValue } }
    }

    /// Keeps the places of the owners who stay in view. Those of others are at the start.
    mutating func change(to other: FeedView) {
        if other.digest != view?.digest { places = other.sources.map { self[$0.owner] } }
        view = other
    }

    /// Moves on in the records of the view's source at an index.
    mutating func advance(to heads: Heads, inSource index: Int) {
        guard places[index].heads != heads else { return }
        let reached = heads.union(places[index].heads)
        places[index].heads = reached
        if !places[index].excused.isEmpty {
            places[index].excused = Heads(places[index].excused.dots.filter { !reached.covers($0) })
        }
    }

    private func index(of owner: UserID) -> Int? { view?.sources.firstIndex { $0.owner == owner } }
}

extension FeedPosition {
    init(startOf view: FeedView) {
        self.init(directory: DirectoryPosition(view.topics))
        change(to: view)
    }
}

/// How far a client has read one owner's records.
struct SourcePosition: Hashable, Sendable {
    var heads = Heads()
    var excused = Heads()
    /// Nothing has been read, so nothing can have been missed.
    var isAtStart = false
    /// The client's topics may be out of date: they could not be described, or were described by a replica that
    /// lacked some of what the client had seen.
    var owesTopics = false
}

/// Which of the user's memberships, subscriptions and aliases the client's topics reflect.
struct DirectoryPosition: Sendable {
    /// With more origins than this, a cursor names only the latest. Topics are then described that need not be.
    static let originLimit = 12

    /// See `UserTopics.digest`.
    var digest: UInt64 = 0
    /// The client has heard of the records under these heads.
    var heads = Heads()
    /// A membership that began later is new to the client. Nil for a cursor that does not say.
    var stamp: Stamp?
}

extension DirectoryPosition {
    init(_ topics: UserTopics) {
        let fits = topics.heads.count <= Self.originLimit
        self.init(
            digest: topics.digest, heads: fits ? topics.heads : Heads([topics.latest?.dot].compactMap(\.self)),
            stamp: topics.latest?.stamp ?? .zero)
    }
}

/// A topic that the user has joined, and of which the client is being sent what its position has passed over.
final class JoiningTopic: Sendable {
    let topic: TopicID
    /// In a view of that topic alone.
    let position: FeedPosition

    init(_ topic: TopicID, at position: FeedPosition) {
        self.topic = topic
        self.position = position
    }
}
