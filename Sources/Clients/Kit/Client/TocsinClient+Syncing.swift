import TocsinModel

/// What one ``TocsinClient/sync(within:)`` did.
public struct SyncResult: Equatable, Sendable {
    /// How many changes came. Repeats count.
    public internal(set) var changeCount = 0
    /// False when the time ran out, or some topics' replicas were out of reach. What came is kept either way.
    public internal(set) var isComplete = false
}

extension TocsinClient {
    private static let pageSize = 1000

    /// Sends the outbox, catches up, updates the notifications and sends a receipt.
    ///
    /// An item that cannot be sent stays in the outbox, and does not make this throw.
    ///
    /// - Parameter limit: When to stop, as for a background task; iOS gives about 30 s. The outbox gets up to two
    ///   fifths of it, and the last fifth is kept for notifications.
    @discardableResult
    public func sync(within limit: Duration? = nil) async throws -> SyncResult {
        let start = ContinuousClock.now
        func share(_ fifths: Int) -> ContinuousClock.Instant? { limit.map { start + $0 / 5 * fifths } }
        let before = changeCount
        _ = try? await finish(by: share(2)) { try await self.sendPendingWork() }
        let outcome: Result<Bool, any Error>
        do {
            outcome = .success(try await finish(by: share(4)) { try await self.catchUp() })
        } catch {
            outcome = .failure(error)
        }
        // What did come is presented, also when the connection broke.
        let isOver = try? await finish(by: share(5)) { try await self.updateNotifications() }
        return SyncResult(
            changeCount: changeCount - before, isComplete: try outcome.get() && isFeedComplete && isOver != false)
    }

    /// Clears ``SyncStatus/gapAt``, once the user has been told.
    public func dismissGap() throws {
        try write { store in try store.file.write { try store.updateFeed { $0.gapAt = nil } } }
    }

    /// Failures are ignored, because they must not keep messages from being fetched.
    private func sendPendingWork() async throws {
        try? await sendOutbox()
        _ = try? await registerIfNeeded()
        await sendPendingSignOuts()
        try Task.checkCancellation()
    }

    /// Stores pages until there is no more.
    func catchUp() async throws {
        try await learnUser()
        var position = try store.feed
        while true {
            let query = "?limit=\(Self.pageSize)" + (position.cursor.map { "&cursor=" + $0.percentEncoded() } ?? "")
            let page: SyncPage
            do {
                page = try await send(APIRequest("GET", "/sync" + query), in: session, expecting: SyncPage.self)
            } catch let error as TocsinError where error.problem?.code == "invalid_cursor" && position.cursor != nil {
                try write { try $0.forgetCursor(epoch: position.epoch) }
                position = try store.feed
                continue
            }
            if page.more, connection == .connecting { connection = .catchingUp }
            guard let epoch = try write({ try $0.apply(page, epoch: position.epoch) }) else {
                position = try store.feed
                continue
            }
            position.epoch = epoch
            position.cursor = page.cursor
            changeCount += page.changes.count
            isFeedComplete = !page.incomplete
            if page.more { continue }
            guard try write({ try $0.restartFeedIfIncidentsAreMissing() }) else { return }
            position = try store.feed
        }
    }
}
