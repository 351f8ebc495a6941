import TocsinModel

extension TocsinClient {
    /// Answers a query from the local store.
    public func fetch<Value>(_ query: Query<Value>) throws -> Value {
        try store.file.read { try query.read(store) }
    }

    /// Gives a query's answer at once, and again whenever it changes. A slow reader gets only the latest.
    public nonisolated func observe<Value>(_ query: Query<Value>) -> AsyncThrowingStream<Value, any Error> {
        AsyncThrowingStream(bufferingPolicy: .bufferingNewest(1)) { continuation in
            let task = Task {
                do {
                    try await self.answer(query, into: continuation)
                } catch {
                    continuation.finish(throwing: error)
                }
            }
            continuation.onTermination = { _ in task.cancel() }
        }
    }

    /// Gives ``connection`` at once, and again whenever it changes. A slow reader gets only the latest.
    public nonisolated func observeConnection() -> AsyncStream<ConnectionState> {
        AsyncStream(bufferingPolicy: .bufferingNewest(1)) { continuation in
            let task = Task { await self.reportConnection(to: continuation) }
            continuation.onTermination = { _ in task.cancel() }
        }
    }

    /// Hands over each new message in the order of arrival, one at a time, until the task is cancelled or `handle`
    /// throws. It only reads the store, so ``run()`` must be under way too.
    ///
    /// - Parameters:
    ///   - bookmark: A name under which the place is stored, so that a later call goes on from there. The message that
    ///     was being handled at a crash comes again. Without one, and the first time, it starts now.
    ///   - handle: Is given the message, and its topic if that has come.
    public func forEachNewMessage(
        bookmark: String? = nil, _ handle: @concurrent @Sendable (Message, Topic?) async throws -> Void
    ) async throws {
        let stored = try bookmark.flatMap { try store[.bookmark($0)] }
        var place = try stored ?? Bookmark(position: store.lastPosition, start: store.now())
        func save() throws { if let bookmark { try store.set(.bookmark(bookmark), to: place) } }
        try save()
        while true {
            try Task.checkCancellation()
            let revision = try store.revision()
            guard let (message, topic) = try store.advance(&place) else {
                try await waitForChange(since: revision)
                continue
            }
            try await handle(message, topic)
            try save()
        }
    }

    private func answer<Value>(
        _ query: Query<Value>, into continuation: AsyncThrowingStream<Value, any Error>.Continuation
    )
        async throws
    {
        var latest: Value?
        while true {
            let start = ContinuousClock.now
            let revision = try store.revision()
            let value = try fetch(query)
            if .some(value) != latest { continuation.yield(value) }
            latest = value
            // A slow query takes at most a fifth of the time, so that it cannot hold up a sync.
            try await Task.sleep(for: start.duration(to: .now) * 4)
            try await waitForChange(since: revision)
        }
    }

    private func reportConnection(to continuation: AsyncStream<ConnectionState>.Continuation) async {
        var latest: ConnectionState?
        while !Task.isCancelled {
            if connection != latest { continuation.yield(connection) }
            latest = connection
            await sleep(until: .change, atMost: .seconds(3600))
        }
    }
}
