import Foundation
import Observation
import TocsinKit

/// One topic's messages, newest first.
@MainActor @Observable
public final class FeedModel {
    /// Which messages are listed. The view observes anew whenever it changes.
    public struct Window: Hashable, Sendable {
        public var search = ""
        var limit = FeedModel.pageSize
    }

    nonisolated static let pageSize = 100
    /// Older messages are found by searching.
    static let windowLimit = 5_000

    public var window = Window()
    public private(set) var topic: TopicSummary?
    public private(set) var messages: [StoredMessage] = []
    /// The messages that were unread when the user first saw them here.
    public private(set) var newIDs: Set<String> = []
    public private(set) var failure: String?
    /// The topic's incidents that have not ended, by their ids.
    private var incidents: [String: StoredIncident] = [:]
    /// Where the user has put the switch, until the store agrees.
    private var requestedPushes: Bool?
    @ObservationIgnored private var markedIDs: Set<String> = []
    private let client: TocsinClient
    private let topicID: String

    public init(client: TocsinClient, topicID: String) {
        self.client = client
        self.topicID = topicID
    }

    public var pushesAreOn: Bool { requestedPushes ?? topic?.topic.subscribed ?? false }
    public var hasMore: Bool { messages.count == window.limit && window.limit < Self.windowLimit }

    /// Follows the store for the current `window` until the task is cancelled.
    ///
    /// - Parameter isSeen: The user is looking at the feed, so what it lists is marked read. A search marks nothing.
    public func observe(isSeen: Bool) async {
        async let summary: Void = followTopic()
        async let states: Void = followIncidents()
        let window = window
        await attempt {
            for try await page in client.observe(.messages(in: topicID, matching: window.search, limit: window.limit)) {
                let unread = page.filter { !$0.isRead }.map(\.id)
                messages = page
                newIDs = newIDs.intersection(page.map(\.id)).union(unread)
                // A mark that a node refuses is taken back, and must not be made again and again.
                guard isSeen, window.search.isEmpty, !Set(unread).isSubset(of: markedIDs) else { continue }
                markedIDs = Set(page.map(\.id))
                try await client.markAllRead(in: topicID)
            }
        }
        _ = await (summary, states)
    }

    public func showMore() { if hasMore { window.limit += Self.pageSize } }

    public func canAcknowledge(_ entry: StoredMessage) -> Bool {
        guard let id = entry.message.incidentId else {
            return entry.acknowledgement == nil && entry.message.state != .resolved
        }
        return incidents[id].map { IncidentAction.acknowledge.applies(to: $0.incident.state) } ?? false
    }

    /// Who has taken the message on, or how its incident stands once that is answered. Nil if nobody has.
    public func acknowledgementText(of entry: StoredMessage) -> String? {
        if let stored = entry.message.incidentId.flatMap({ incidents[$0] }) {
            return stored.incident.state == .open ? nil : stored.statusText
        }
        guard !entry.isAcknowledgementWaiting else { return "Acknowledged here. The team has not been told yet." }
        return entry.acknowledgement.map { "Acknowledged by \($0.userName)" }
    }

    /// The message's link, unless it would open something other than a web page.
    public func link(of entry: StoredMessage) -> URL? {
        entry.message.url.flatMap { URL(string: $0) }.flatMap {
            ["http", "https"].contains($0.scheme?.lowercased()) ? $0 : nil
        }
    }

    public func acknowledge(_ entry: StoredMessage) async {
        await attempt {
            if let stored = entry.message.incidentId.flatMap({ incidents[$0] }) {
                try await client.perform(.acknowledge, on: [stored.incident])
            } else {
                try await client.acknowledge(entry.id, in: topicID)
            }
        }
    }

    /// It needs a node. Without one the switch goes back, and `failure` says why.
    public func setPushes(_ isOn: Bool) async {
        requestedPushes = isOn
        failure = nil
        await attempt { try await client.setPushes(isOn, forTopic: topicID) }
        if failure != nil || topic?.topic.subscribed == isOn { requestedPushes = nil }
    }

    private func followIncidents() async {
        await attempt {
            for try await entries in client.observe(.incidents(in: topicID, limit: Self.windowLimit)) {
                incidents = Dictionary(entries.map { ($0.id, $0) }) { first, _ in first }
            }
        }
    }

    private func followTopic() async {
        await attempt {
            for try await summary in client.observe(.topic(topicID)) {
                topic = summary
                if summary?.topic.subscribed == requestedPushes { requestedPushes = nil }
            }
        }
    }

    private func attempt(_ work: () async throws -> Void) async {
        do {
            try await work()
        } catch {
            if !(error is CancellationError) { failure = error.localizedDescription }
        }
    }
}
