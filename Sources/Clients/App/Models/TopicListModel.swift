import Foundation
import Observation
import TocsinKit

/// The list of topics, and whatever the user should know of the connection and the outbox.
@MainActor @Observable
public final class TopicListModel {
    public private(set) var topics: [TopicSummary] = []
    public private(set) var connection = ConnectionState.stopped
    public private(set) var waitingCount = 0
    /// Marks and actions on incidents that a node has refused.
    public private(set) var failedItems: [OutboxItem] = []
    /// Messages may have expired unseen.
    public private(set) var hasGap = false
    public private(set) var failure: String?
    /// Signing out would lose items that wait, so the user is asked.
    public var isConfirmingSignOut = false
    private let client: TocsinClient

    init(client: TocsinClient) { self.client = client }

    public var needsSignIn: Bool { if case .unauthorized = connection { true } else { false } }

    /// A line on the connection. Nil while all is well.
    public var banner: String? {
        let waiting =
            switch waitingCount {
            case 0: ""
            case 1: " 1 change waits."
            default: " \(waitingCount) changes wait."
            }
        return switch connection {
        case .live, .stopped, .signedOut: nil
        case .connecting: "Connecting…" + waiting
        case .catchingUp: "Catching up…"
        case .incomplete: "Some topics are out of reach. Their messages will follow."
        case .offline: "Offline. You are reading this device's copy." + waiting
        case .unauthorized(let reason): reason + waiting
        }
    }

    /// Follows the store until the task is cancelled.
    public func observe() async {
        async let list: Void = follow(.topics) { $0.topics = $1 }
        async let status: Void = follow(.syncStatus) { $0.hasGap = $1.gapAt != nil }
        async let outbox: Void = follow(.outbox) { model, items in
            model.waitingCount = items.count { $0.state == .waiting }
            model.failedItems = items.filter { $0.state == .failed }
        }
        for await state in client.observeConnection() { connection = state }
        _ = await (list, status, outbox)
    }

    public func refresh() async {
        await client.reconnect()
        await attempt { try await client.sync(within: AppModel.backgroundTime) }
    }

    public func dismiss(_ item: OutboxItem) async { await attempt { try await client.discard(item.id) } }

    public func dismissGap() async { await attempt { try await client.dismissGap() } }

    public func signOut(discardingOutbox: Bool = false) async {
        await attempt {
            do {
                try await client.signOut(discardingOutbox: discardingOutbox)
            } catch let error as TocsinError where error.kind == .invalid {
                isConfirmingSignOut = true
            }
        }
    }

    private func follow<Value>(_ query: Query<Value>, show: @MainActor (TopicListModel, Value) -> Void) async {
        do {
            for try await value in client.observe(query) { show(self, value) }
        } catch {
            failure = error.localizedDescription
        }
    }

    private func attempt(_ work: () async throws -> Void) async {
        do {
            try await work()
            failure = nil
        } catch {
            // The banner says so, for as long as it lasts.
            failure = (error as? TocsinError)?.kind == .unreachable ? nil : error.localizedDescription
        }
    }
}
