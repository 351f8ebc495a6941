import Synchronization

/// An HTTP reply as it arrives. A transport fills it from any thread, and one task reads it.
package final class Reply: Sendable {
    package struct Head: Sendable {
        let status: Int
        let contentType: String?
        let date: String?

        package init(status: Int, header: (String) -> String?) {
            self.status = status
            contentType = header("Content-Type")
            date = header("Date")
        }
    }

    /// The request got no whole reply.
    struct Failure: Error {
        let reason: String
    }

    /// With more than this unread, the reply fails.
    static let byteLimit = 32 << 20

    private struct State {
        var head: Head?
        var unread: [UInt8] = []
        var end: Result<Void, Failure>?
        /// The reader waits for this task, which only sleeps.
        var sleeper: Task<Void, Never>?
    }

    private let state = Mutex(State())

    package func receive(_ head: Head) { change { $0.head = head } }

    package func receive(_ bytes: some Collection<UInt8>) {
        change {
            if $0.unread.count + bytes.count > Self.byteLimit {
                $0.end = .failure(Failure(reason: "more than \(Self.byteLimit >> 20) MiB came at once"))
            } else {
                $0.unread += bytes
            }
        }
    }

    package func end(failure: String?) {
        change { $0.end = failure.map { .failure(Failure(reason: $0)) } ?? .success(()) }
    }

    func head(within timeout: Duration) async throws -> Head {
        try await wait(timeout) { state in
            if let head = state.head { return head }
            try state.end?.get()
            guard state.end == nil else { throw Failure(reason: "the reply was empty") }
            return nil
        }
    }

    /// All that has arrived since the last call. Empty at the end of the body.
    func next(within timeout: Duration) async throws -> [UInt8] {
        try await wait(timeout) { state in
            defer { state.unread = [] }
            return state.unread.isEmpty ? try state.end.map { try $0.map { [] }.get() } : state.unread
        }
    }

    func body(timeout: Duration) async throws -> [UInt8] {
        var body: [UInt8] = []
        while case let part = try await next(within: timeout), !part.isEmpty {
            guard body.count + part.count <= Self.byteLimit else {
                throw Failure(reason: "the reply has more than \(Self.byteLimit >> 20) MiB")
            }
            body += part
        }
        return body
    }

    private func change(_ update: (inout State) -> Void) {
        state.withLock { state in
            if state.end == nil { update(&state) }
            return state.sleeper.take()
        }?.cancel()
    }

    private func wait<Value: Sendable>(_ timeout: Duration, for take: (inout State) throws -> Value?) async throws
        -> Value
    {
        let deadline = ContinuousClock.now + timeout
        while true {
            try Task.checkCancellation()
            let (value, sleeper) = try state.withLock { state -> (Value?, Task<Void, Never>?) in
                if let value = try take(&state) { return (value, nil) }
                guard ContinuousClock.now < deadline else {
                    throw Failure(reason: "it was silent for \(timeout.components.seconds) s")
                }
                state.sleeper = .sleeper(until: deadline)
                return (nil, state.sleeper)
            }
            if let value { return value }
            await sleeper?.join()
        }
    }
}
