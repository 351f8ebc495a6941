import Synchronization
import Testing
import TocsinAccounts
import TocsinEventLoop
import TocsinFeed
import TocsinInMemory
import TocsinModel

@testable import TocsinAPI

/// A native stream whose client reads at once, or not at all while it is stalled.
final class TestStream: StreamOutput {
    private struct State {
        var unsent: [UInt8] = []
        var received: [UInt8] = []
        var isStalled = false
        var isClosed = false
        var onDrain: [@Sendable () -> Void] = []
        var onClose: [@Sendable () -> Void] = []
    }

    private let state = Mutex(State())

    /// Without a cursor it starts now.
    @CoreActor
    init(for caller: Caller, at hub: StreamHub, from cursor: String? = nil, isStalled: Bool = false) async throws {
        state.withLock { $0.isStalled = isStalled }
        var start = StreamStart.end(try await hub.feed.end(for: caller))
        if let cursor { start = .cursor(try #require(try await hub.cursors.position(for: cursor, of: caller))) }
        hub.add(self, in: EventText(), for: caller, at: start)
    }

    var isClosed: Bool { state.withLock { $0.isClosed } }
    var backlogByteCount: Int { state.withLock { $0.unsent.count } }
    var lines: [Substring] { String(decoding: state.withLock { $0.received }, as: UTF8.self).split(separator: "\n") }
    var cursor: String? { values(of: "id").last }
    var notices: [String] { values(of: "event") }

    var changes: [Change] {
        get throws {
            try values(of: "data").filter { $0 != "{}" }.map { try JSON.decode(Change.self, from: Array($0.utf8)) }
        }
    }

    var bodies: [String] { get throws { try changes.compactMap(\.message?.body) } }

    func setStalled(_ isStalled: Bool) {
        state.withLock { $0.isStalled = isStalled }
        flush()
    }

    func write(_ bytes: [UInt8]) {
        state.withLock { if !$0.isClosed { $0.unsent += bytes } }
        flush()
    }

    func finish() { abort() }

    func abort() {
        let callbacks = state.withLock { state in
            defer { state = State(received: state.received, isClosed: true) }
            return state.onClose
        }
        for callback in callbacks { CoreActor.loop.execute(callback) }
    }

    func onDrain(_ callback: @escaping @Sendable () -> Void) {
        state.withLock { if !$0.isClosed { $0.onDrain.append(callback) } }
        flush()
    }

    func onClose(_ callback: @escaping @Sendable () -> Void) { state.withLock { $0.onClose.append(callback) } }

    private func flush() {
        let callbacks: [@Sendable () -> Void] = state.withLock { state in
            guard !state.isStalled else { return [] }
            state.received += state.unsent
            state.unsent = []
            defer { state.onDrain = [] }
            return state.onDrain
        }
        for callback in callbacks { CoreActor.loop.execute(callback) }
    }

    private func values(of field: String) -> [String] {
        lines.filter { $0.hasPrefix(field + ": ") }.map { String($0.dropFirst(field.count + 2)) }
    }
}

extension Change {
    var topic: Topic? { if case .topic(let topic) = data { topic } else { nil } }
    var message: Message? { if case .message(let message) = data { message } else { nil } }
}

extension StreamHub {
    convenience init(_ domain: DomainNode, limits: StreamMemory.Limits = StreamMemory.Limits()) {
        self.init(
            node: domain.node, feed: domain.feed, live: domain.live, cursors: domain.cursors, tokens: domain.tokens,
            presence: domain.presence, connectionLimit: 1000, memoryLimits: limits)
    }
}

extension DomainNode {
    /// Everything after a cursor, read in pages of `limit` with a cursor between each two. It fails at a reset.
    func pull(for caller: Caller, from start: String? = nil, limit: Int = 1000) async throws -> (
        changes: [Change], cursor: String
    ) {
        var changes: [Change] = []
        var cursor = start
        while true {
            var position = FeedPosition.start
            if let cursor { position = try #require(try await cursors.position(for: cursor, of: caller)) }
            let page = try await feed.page(for: caller, from: position, limit: limit)
            changes += try page.changes.map { try JSON.decode(Change.self, from: $0.json) }
            let next = await cursors.cursor(for: page.position, of: caller)
            guard page.hasMore else { return (changes, next) }
            cursor = next
        }
    }
}

/// What a client holds that keeps the greatest version of everything, and drops a topic's contents with the topic.
struct ClientCopy {
    private var latest: [String: Change] = [:]
    /// For each topic, its messages' ids as they came since it was last dropped or joined.
    private(set) var messageIDs: [String: [String]] = [:]
    private var markIDs: [String: Set<String>] = [:]

    init(_ changes: [Change]) {
        for change in changes {
            switch change.data {
            case .message(let message) where latest[message.topicId]?.deleted != true:
                messageIDs[message.topicId, default: []].append(message.id)
            case .read(let mark): markIDs[mark.topicId, default: []].insert(mark.messageId)
            case .message, .ack: break
            case .topic, nil:
                guard change.kind == .topic, change.version > latest[change.id]?.version ?? "" else { continue }
                let earlier = latest.updateValue(change, forKey: change.id)
                if change.deleted { markIDs[change.id] = nil }
                if let earlier, earlier.topic?.joinedAt != change.topic?.joinedAt { messageIDs[change.id] = nil }
            }
        }
    }

    var topics: [Change] { latest.values.filter { !$0.deleted }.sorted { $0.id < $1.id } }
    var readIDs: Set<String> { Set(markIDs.values.joined()) }
}
