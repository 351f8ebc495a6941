import Foundation

#if canImport(FoundationNetworking)
    import FoundationNetworking
#endif

extension AvailabilityReporter {
    /// Makes a request as `URLSession.data(for:)` does, and records how it went.
    public nonisolated func data(for request: URLRequest, using session: URLSession = .shared, path: String? = nil)
        async throws -> (Data, URLResponse)
    {
        try await load(request, using: session, path: path) { ($0, $1) }
    }

    /// Makes a request, parses its reply, and records how both went. A cancelled request is not recorded.
    ///
    /// - Parameters:
    ///   - request: Its host and path become tags. Its query, headers and body are never recorded.
    ///   - session: Makes the request.
    ///   - path: A name for the route, such as `/orders/:id`, in place of the one that is guessed from the URL.
    ///   - parse: Is given any reply. If it throws for one whose status is a success, the outcome is `parse`.
    public nonisolated func load<Value>(
        _ request: URLRequest, using session: URLSession = .shared, path: String? = nil,
        parse: (Data, URLResponse) throws -> Value
    ) async throws -> Value {
        let start = ContinuousClock.now
        var duration: Duration?
        var outcome = RequestOutcome.ok
        let result: Result<Value, any Error>
        do {
            let (data, response) = try await session.data(for: request)
            duration = start.duration(to: .now)
            outcome = RequestOutcome(status: (response as? HTTPURLResponse)?.statusCode ?? 200)
            result = .success(try parse(data, response))
        } catch {
            if error is CancellationError || (error as? URLError)?.code == .cancelled { throw error }
            if outcome == .ok { outcome = duration == nil ? RequestOutcome(error: error) : .parseFailure }
            result = .failure(error)
        }
        if let url = request.url {
            await record(url, path: path, duration: duration ?? start.duration(to: .now), outcome: outcome)
        }
        return try result.get()
    }
}
