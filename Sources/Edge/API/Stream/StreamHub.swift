import TocsinAccounts
import TocsinCluster
import TocsinDelivery
import TocsinEventLoop
import TocsinFeed
import TocsinHTTP
import TocsinModel
import TocsinRecords
import TocsinReplication
import TocsinTopics

/// Feeds this node's live streams.
///
/// Streams of one user that stand at the same position form a cohort, which reads each page once and writes the same
/// bytes to all. A stream that falls behind leaves with its position, and rejoins when it has caught up.
@CoreActor
package final class StreamHub {
    static let perUserLimit = 20_000
    static let pageSize = 500
    /// A stream with this much unsent is given nothing more until all of it has gone.
    static let backlogByteLimit = 256 << 10
    static let retryDelay = Duration.milliseconds(250)
    /// Well within the 60 s after which proxies commonly drop a silent connection.
    static let keepAliveInterval = Duration.seconds(15)

    private final class Listener {
        let stream: ResponseStream
        let caller: Caller
        var isClosed = false
        var isLagging = false
        /// It has been told that its replicas are out of reach.
        var isIncomplete = false

        init(stream: ResponseStream, caller: Caller) {
            self.stream = stream
            self.caller = caller
        }
    }

    private struct Cohort: Hashable, @unchecked Sendable {
        let user: UserID
        let topics: Set<TopicID>?
        /// A `StreamFormat`.
        let format: AnyHashable
        var position: FeedPosition
    }

    private let node: ClusterNode
    private let feed: Feed
    private let cursors: Cursors
    private let tokens: Tokens
    private let presence: Presence
    private let userLimit: Int
    private var listeners: [UserID: [ObjectIdentifier: Listener]] = [:]
    private var deviceStreamCounts: [UInt64: Int] = [:]
    /// Each has one task, which reads the next page.
    private var cohorts: [Cohort: [Listener]] = [:]

    /// How many streams of each user are waiting to drain. Pages are remembered only for users who have some.
    private var laggardCounts: [UserID: Int] = [:]
    private var history = PageHistory<Cohort>()

    /// With few connections to go round, one user still leaves some to the others.
    package init(
        node: ClusterNode, feed: Feed, cursors: Cursors, tokens: Tokens, presence: Presence, connectionLimit: Int
    ) {
        userLimit = min(Self.perUserLimit, connectionLimit / 4 * 3)
        self.node = node
        self.feed = feed
        self.cursors = cursors
        self.tokens = tokens
        self.presence = presence
        tokens.accessChanges.add { user in
            for listener in self.listeners[user, default: [:]].values { self.closeIfSignedOut(listener) }
        }
    }

    var count: Int { listeners.values.reduce(0) { $0 + $1.count } }

    func checkQuota(of user: UserID) throws(Problem) {
        guard listeners[user]?.count ?? 0 < userLimit else {
            throw Problem(
                status: 429, code: "too_many_streams", detail: "A user may have \(userLimit) streams on a node."
            )
        }
    }

    /// Tells the dispatch owner that a device is listening. `add` must follow.
    func streamOpened(by device: Registration) async {
        deviceStreamCounts[device.fingerprint, default: 0] += 1
        await presence.setStreaming(true, device: device)
    }

    func add(
        _ stream: ResponseStream, in format: some StreamFormat, for caller: Caller, device: Registration? = nil,
        at position: FeedPosition
    ) {
        let listener = Listener(stream: stream, caller: caller)
        let id = ObjectIdentifier(stream)
        let user = caller.user
        listeners[user, default: [:]][id] = listener
        stream.onClose {
            CoreActor.run {
                self.forget(id, of: user)
                if let device { Task { await self.streamClosed(by: device) } }
            }
        }
        // The credential may have ended while the stream was being opened.
        closeIfSignedOut(listener)
        // Streams that open together all pass `checkQuota` before any of them is counted.
        if listeners[user]?.count ?? 0 > userLimit { stream.finish() }
        join([listener], at: Cohort(user: user, topics: caller.topics, format: format, position: position))
    }

    private func streamClosed(by device: Registration) async {
        deviceStreamCounts[device.fingerprint]? -= 1
        guard deviceStreamCounts[device.fingerprint] == 0 else { return }
        deviceStreamCounts[device.fingerprint] = nil
        await presence.setStreaming(false, device: device)
    }

    private func forget(_ id: ObjectIdentifier, of user: UserID) {
        guard let listener = listeners[user]?.removeValue(forKey: id) else { return }
        listener.isClosed = true
        setLagging(false, listener)
        if listeners[user]?.isEmpty == true { listeners[user] = nil }
    }

    private func closeIfSignedOut(_ listener: Listener) {
        if !tokens.isValid(listener.caller.credential, of: listener.caller.user) { close(listener) }
    }

    private func close(_ listener: Listener) {
        listener.isClosed = true
        listener.stream.finish()
    }

    private func join(_ newcomers: [Listener], at cohort: Cohort) {
        guard let caller = newcomers.first?.caller, settle(newcomers, at: cohort) else { return }
        CoreActor.spawn { await self.serveCohort(from: cohort, as: caller) }
    }

    /// Returns whether the cohort has no task yet.
    private func settle(_ newcomers: [Listener], at cohort: Cohort) -> Bool {
        let isNew = cohorts[cohort] == nil
        cohorts[cohort, default: []] += newcomers
        return isNew
    }

    /// Runs until the cohort is empty, or reaches the cohort of another.
    private func serveCohort(from start: Cohort, as caller: Caller) async {
        var cohort = start
        var isIncomplete = false
        var wroteAt = SystemClock.monotonic
        var folder = RepeatFolder()
        guard let format = cohort.format.base as? any StreamFormat else { return }
        while true {
            var page = await nextPage(at: cohort, as: caller, waits: !isIncomplete, withRepeats: format.hasRepeats)
            page.repeats.removeAll { !format.admits($0) }
            folder.fold(&page, at: node.time)
            let hasNews = page.isReset || page.hasGap || !page.changes.isEmpty || !page.repeats.isEmpty
            let cursor =
                format.hasCursors && (hasNews || page.isIncomplete)
                ? await cursors.cursor(for: page.position, of: caller) : ""
            var bytes = hasNews ? format.bytes(of: page, cursor: cursor) : []
            if bytes.isEmpty, SystemClock.monotonic - wroteAt >= Self.keepAliveInterval { bytes = format.keepAlive() }
            if !bytes.isEmpty { wroteAt = SystemClock.monotonic }
            let members = cohorts.removeValue(forKey: cohort) ?? []
            let start = cohort
            cohort.position = page.position
            isIncomplete = page.isIncomplete
            if node.isDirectoryStale || page.isReset && !format.hasCursors {
                for listener in members { close(listener) }
            }
            let remaining = members.filter { write(bytes, to: $0, reaching: cohort) }
            // After the page, since the notice can carry the cursor that stands for it.
            for listener in members where listener.isIncomplete != isIncomplete {
                listener.isIncomplete = isIncomplete
                if isIncomplete { listener.stream.write(format.incomplete(cursor: cursor)) }
            }
            // Its client asked for names, and must ask again to follow one to its next topic.
            if !format.hasCursors, page.changes.contains(where: { $0.data == nil }) {
                for listener in members { close(listener) }
            } else if laggardCounts[cohort.user] != nil, !page.isReset, !isIncomplete {
                history.add(bytes, from: start, to: cohort)
            }
            guard !remaining.isEmpty, settle(remaining, at: cohort) else { return }
            if isIncomplete, !page.hasMore { await CoreActor.loop.sleep(for: Self.retryDelay) }
        }
    }

    private func nextPage(at cohort: Cohort, as caller: Caller, waits: Bool, withRepeats: Bool) async -> FeedPage {
        do {
            return try await feed.page(
                for: caller, from: cohort.position, limit: Self.pageSize, waits: waits, withRepeats: withRepeats)
        } catch {
            return .incomplete(at: cohort.position)
        }
    }

    /// Returns whether the listener stays in its cohort.
    private func write(_ bytes: [UInt8], to listener: Listener, reaching cohort: Cohort) -> Bool {
        guard !listener.isClosed else { return false }
        guard !bytes.isEmpty else { return true }
        listener.stream.write(bytes)
        guard listener.stream.backlogByteCount > Self.backlogByteLimit else { return true }
        let id = ObjectIdentifier(listener.stream)
        setLagging(true, listener)
        listener.stream.onDrain {
            CoreActor.run {
                if let listener = self.listeners[cohort.user]?[id] { self.catchUp(listener, from: cohort) }
            }
        }
        return false
    }

    private func catchUp(_ listener: Listener, from start: Cohort) {
        var cohort = start
        while cohorts[cohort] == nil, let page = history[cohort] {
            cohort = page.next
            guard write(page.bytes, to: listener, reaching: cohort) else { return }
        }
        setLagging(false, listener)
        join([listener], at: cohort)
    }

    private func setLagging(_ isLagging: Bool, _ listener: Listener) {
        guard listener.isLagging != isLagging else { return }
        listener.isLagging = isLagging
        let count = laggardCounts[listener.caller.user, default: 0] + (isLagging ? 1 : -1)
        laggardCounts[listener.caller.user] = count == 0 ? nil : count
        if laggardCounts.isEmpty { history = PageHistory() }
    }
}
