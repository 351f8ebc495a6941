import Foundation
import Synchronization
import TocsinEventLoop
import TocsinHarness
import TocsinKit

extension Rig {
    var urls: [URL] { nodes.compactMap { URL(string: "http://\($0.address)") } }

    /// A client with a new store, signed in with the user's token, that has synced once.
    func device(of user: APIClient, options: TocsinClient.Options = .init(), at store: URL? = nil) async throws
        -> TocsinClient
    {
        let client = try TocsinClient(storeAt: store ?? URL(filePath: newPath()), options: options)
        try await client.signIn(to: urls, token: user.token ?? "")
        try await client.sync()
        return client
    }

    func killAll() async throws { for node in nodes { try await node.kill() } }
}

@CoreActor
extension TocsinClient {
    /// Oldest first.
    func bodies() async throws -> [String] { try await fetch(.messages(limit: .max)).reversed().map(\.message.body) }

    func waitForBodies(_ expected: [String]) async throws {
        var found: [String] = []
        try await Wait.until("the store has \(expected), and not \(found)") {
            found = try await bodies()
            return found == expected
        }
    }

    func waitUntil(_ state: ConnectionState) async throws {
        var found = ConnectionState.stopped
        try await Wait.until("the connection is \(state), and not \(found)") {
            found = await connection
            return found == state
        }
    }

    func running(_ body: @CoreActor () async throws -> Void) async throws {
        async let _ = run()
        try await body()
    }
}

/// A notification center in memory.
final class Tray: NotificationPresenter {
    struct Broken: Error {}

    struct State {
        var visible: [VisibleNotification] = []
        /// The bodies of all that the client has presented.
        var presented: [String] = []
        var omittedCount = 0
        var badge: Int?
        var isBroken = false
    }

    let state = Mutex(State())

    var now: State { state.withLock { $0 } }

    func visibleNotifications() -> [VisibleNotification] { now.visible }

    func apply(_ plan: NotificationPlan) throws {
        try state.withLock { state in
            guard !state.isBroken else { throw Broken() }
            state.visible.removeAll { plan.withdraw.contains($0.identifier) }
            state.visible += plan.present.map {
                VisibleNotification(identifier: $0.message.id, messageID: $0.message.id, topicID: $0.topic.id)
            }
            state.presented += plan.present.map(\.message.body)
            state.omittedCount = state.omittedCount + plan.omittedCount
            state.badge = plan.badge
        }
    }
}

extension PushedMessage {
    /// As APNs would deliver it.
    static func about(_ message: Message, category: NotificationCategory = .alert) -> PushedMessage? {
        PushedMessage(userInfo: [
            "messageId": message.id, "topicId": message.topicId, "aps": ["category": category.rawValue],
        ])
    }
}
