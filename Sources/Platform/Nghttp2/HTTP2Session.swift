import CNghttp2

/// The client's end of an HTTP/2 connection. It does no I/O: give it what the server sent, send the server
/// `takeOutput()`, and after either of them act on `takeEvents()`.
package final class HTTP2Session {
    package struct StreamID: Hashable, Comparable, Sendable {
        let rawValue: Int32

        package static func < (left: StreamID, right: StreamID) -> Bool { left.rawValue < right.rawValue }
    }

    package struct Response: Equatable, Sendable {
        package internal(set) var status = 0
        /// The one header that is kept, as the server gave it.
        package internal(set) var retryAfter: String?
        package internal(set) var body: [UInt8] = []
    }

    /// A stream has one event at most.
    package enum Event: Equatable, Sendable {
        case answered(StreamID, Response)
        /// The server has not acted on the request, so it is safe to send again.
        case refused(StreamID)
        /// The server may or may not have acted on the request.
        case broken(StreamID, reason: String)
        /// The server takes no more requests. It comes before the refusals that it causes.
        case wentAway(debugData: [UInt8])
    }

    /// The connection cannot go on.
    package struct Failure: Error, CustomStringConvertible {
        package let description: String

        fileprivate init(code: some BinaryInteger) {
            description = "HTTP/2 failed: \(String(cString: nghttp2_strerror(Int32(clamping: code))))"
        }
    }

    final class Stream {
        let body: [UInt8]
        var sentByteCount = 0
        /// Nil once the stream has had its event.
        var response: Response? = Response()

        init(body: [UInt8]) { self.body = body }
    }

    /// A response's body beyond this many bytes is dropped.
    static let bodyByteLimit = 16_384

    var streams: [Int32: Stream] = [:]
    var events: [Event] = []
    /// The server's settings have come, so its limit on streams is known.
    package internal(set) var hasSettings = false
    private var handle: OpaquePointer?

    package init() throws(Failure) {
        var callbacks: OpaquePointer?
        try check(nghttp2_session_callbacks_new(&callbacks))
        defer { nghttp2_session_callbacks_del(callbacks) }
        Self.install(callbacks)
        try check(nghttp2_session_client_new(&handle, callbacks, Unmanaged.passUnretained(self).toOpaque()))
        let settings = [nghttp2_settings_entry(settings_id: Int32(NGHTTP2_SETTINGS_ENABLE_PUSH.rawValue), value: 0)]
        try check(nghttp2_submit_settings(handle, 0, settings, settings.count))
    }

    deinit {
        nghttp2_session_del(handle)
    }

    /// False for good once either side has sent GOAWAY, or the stream ids have run out.
    package var takesRequests: Bool { nghttp2_session_check_request_allowed(handle) != 0 }

    /// Nothing more can come of the session, as after the server has broken the protocol.
    package var isOver: Bool { nghttp2_session_want_read(handle) == 0 && nghttp2_session_want_write(handle) == 0 }

    /// How many more streams the server's latest settings allow.
    package var freeStreamCount: Int {
        guard hasSettings, takesRequests else { return 0 }
        let limit = nghttp2_session_get_remote_settings(handle, NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS)
        return max(0, Int(limit) - streams.count)
    }

    /// The headers begin with the pseudo-headers besides `:path`, which is kept out of the HPACK table.
    package func submit(path: String, headers: HeaderBlock..., body: [UInt8]) throws(Failure) -> StreamID {
        var source = Self.bodySource
        let id = HeaderBlock.withPairs(path: path, followedBy: headers) { pairs in
            nghttp2_submit_request(handle, nil, pairs, pairs.count, &source, nil)
        }
        try check(id)
        streams[id] = Stream(body: body)
        return StreamID(rawValue: id)
    }

    /// The stream has no event after this.
    package func cancel(_ stream: StreamID) {
        streams[stream.rawValue]?.response = nil
        nghttp2_submit_rst_stream(handle, 0, stream.rawValue, NGHTTP2_CANCEL.rawValue)
    }

    package func ping() {
        nghttp2_submit_ping(handle, 0, nil)
    }

    /// Tells the server that the client is leaving.
    package func finish() {
        nghttp2_session_terminate_session(handle, NGHTTP2_NO_ERROR.rawValue)
    }

    /// Takes the server's next bytes, split anywhere.
    package func receive(_ bytes: [UInt8]) throws(Failure) {
        try check(nghttp2_session_mem_recv(handle, bytes, bytes.count))
    }

    package func takeOutput() throws(Failure) -> [UInt8] {
        var output: [UInt8] = []
        while true {
            var start: UnsafePointer<UInt8>?
            let count = nghttp2_session_mem_send(handle, &start)
            try check(count)
            guard count > 0 else { return output }
            output += UnsafeBufferPointer(start: start, count: count)
        }
    }

    package func takeEvents() -> [Event] {
        defer { events = [] }
        return events
    }

    private func check(_ code: some BinaryInteger) throws(Failure) {
        guard code >= 0 else { throw Failure(code: code) }
    }
}
