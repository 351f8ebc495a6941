import TocsinModel
import TocsinSQLite

/// The name and the type of a single stored value.
struct Setting<Value: Codable> {
    fileprivate let name: String

    static var session: Setting<Session> { .init(name: "session") }
    static var feed: Setting<FeedState> { .init(name: "feed") }
    static var clockOffset: Setting<Int64> { .init(name: "clockOffset") }
    static var searchFormVersion: Setting<Int> { .init(name: "searchForm") }
    /// A release that knew no incidents has read a part of the feed.
    static var lacksIncidents: Setting<Bool> { .init(name: "lacksIncidents") }
    /// The node to try first.
    static var node: Setting<String> { .init(name: "node") }
    static var deviceID: Setting<String> { .init(name: "device") }
    /// The stored name is a part of the store's format.
    static var pendingSignOuts: Setting<[PendingSignOut]> { .init(name: "farewells") }

    static func bookmark(_ name: String) -> Setting<Bookmark> { .init(name: "bookmark " + name) }
}

struct Session: Codable, Equatable {
    var nodes: [String]
    /// Nil when the app provides tokens.
    var token: String?
    /// The token was made by signing in here, and so ends with signing out.
    var ownsToken = false
    /// Nil until a node has said who the token is for.
    var user: User?
}

/// A sign-out that the cluster has yet to hear of: a token to end, a device to deregister, or both.
struct PendingSignOut: Codable, Equatable {
    /// Beyond this many, the oldest is given up.
    static let limit = 8

    var session: Session
    var deviceID: String?
}

/// How far the store has followed the feed.
struct FeedState: Codable, Equatable {
    /// Counts resets and sign-outs. A page that was asked for in an earlier epoch is not stored.
    var epoch: Int64 = 0
    var cursor: String?
    /// The feed is being read from its start. At its end, rows of earlier epochs are deleted.
    var isRebuilding = true
    /// While rebuilding, a new topic's messages from before this time on the device's clock are history, and not news.
    var horizon: Int64?
    var caughtUpAt: Timestamp?
    var gapAt: Timestamp?
    var tidiedAt: Int64 = 0
}

extension ClientStore {
    var feed: FeedState {
        get throws { try self[.feed] ?? FeedState() }
    }

    subscript<Value>(setting: Setting<Value>) -> Value? {
        get throws(TocsinError) {
            try file.read {
                try database.first("SELECT json FROM settings WHERE name = ?", .text(setting.name)) { try $0.value(0) }
            }
        }
    }

    func set<Value>(_ setting: Setting<Value>, to value: Value?) throws {
        try file.read {
            guard let value else { return try database.run("DELETE FROM settings WHERE name = ?", .text(setting.name)) }
            try database.run("REPLACE INTO settings VALUES (?, ?)", .text(setting.name), .blob(JSON.encode(value)))
        }
    }

    /// Reads and writes within the caller's transaction.
    func updateFeed(_ change: (inout FeedState) throws -> Void) throws {
        let before = try feed
        var state = before
        try change(&state)
        if state != before { try set(.feed, to: state) }
    }

    /// What is published from now on is news, even if it comes with the first sync.
    func begin(_ session: Session) throws {
        try set(.session, to: session)
        try updateFeed { if $0.cursor == nil { $0.horizon = $0.horizon ?? now() } }
    }
}
