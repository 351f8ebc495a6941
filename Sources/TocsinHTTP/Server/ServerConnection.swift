import TocsinEventLoop

/// One client's connection. Its requests are handled one at a time, so the replies keep their order.
final class ServerConnection {
    private static let lineEnd = Array("\r\n".utf8)
    private static let lastChunk = Array("0\r\n\r\n".utf8)

    private enum Phase {
        case reading(RequestParser.Progress)
        case handling(ReplyStyle)
        case streaming(ResponseStream, isChunked: Bool)
        /// The last reply is on its way. A lingering connection then waits for the client to close, because closing
        /// with input unread sends a reset, which can destroy that reply.
        case closing(lingers: Bool)
        case closed
    }

    private let socket: TCPConnection
    private let table: ConnectionTable
    private var parser = RequestParser()
    private var phase = Phase.reading(.betweenRequests)
    private var hasInputEnded = false
    private var isPaused = false
    /// This connection's part of the table's `bodyByteCount`.
    private var chargedByteCount = 0

    /// When the reading or closing phase times out.
    private var deadline: Duration
    /// When output was last seen to move, while some is waiting.
    private var lastProgress: (time: Duration, sentByteCount: Int)?

    init(_ socket: TCPConnection, table: ConnectionTable) {
        self.socket = socket
        self.table = table
        deadline = SystemClock.monotonic + table.limits.headerTimeout
        socket.onDrain = { self.drained() }
        socket.startReading(onData: { self.received($0) }, onEnd: { self.inputEnded(error: $0) })
    }

    var queuedByteCount: Int { socket.queuedByteCount }

    private var isBackedUp: Bool { socket.queuedByteCount > table.limits.queuedReplyBytes }

    // MARK: Requests

    private func received(_ bytes: Span<UInt8>) {
        switch phase {
        case .reading, .handling:
            parser.append(bytes)
            advance()
        case .streaming, .closing, .closed:
            break
        }
    }

    private func inputEnded(error: SocketError?) {
        guard error == nil else { return close() }
        hasInputEnded = true
        switch phase {
        case .reading, .handling: advance()
        case .streaming(let stream, _): abandon(stream)
        case .closing: if socket.queuedByteCount == 0 { close() }
        case .closed: break
        }
    }

    private func advance() {
        do {
            if case .reading(let progress) = phase, !isBackedUp { try readRequest(from: progress) }
        } catch {
            refuse(error)
        }
        let shouldPause =
            switch phase {
            case .reading, .handling: isBackedUp || isHoldingTooMuchInput
            case .streaming, .closing, .closed: false
            }
        guard shouldPause != isPaused else { return }
        isPaused = shouldPause
        if shouldPause { socket.pauseReading() } else { socket.resumeReading() }
    }

    private var isHoldingTooMuchInput: Bool {
        guard case .handling = phase else { return false }
        return parser.bufferedByteCount > table.limits.pipelinedBytes
    }

    private func readRequest(from progress: RequestParser.Progress) throws(HTTPRefusal) {
        while let event = try parser.next(limits: table.limits) {
            switch event {
            case .continueExpected:
                socket.write(ResponseEncoder.continueLine)
            case .request(var request, let style):
                try admitBody(byteCount: request.body.count)
                request.remoteHost = socket.remoteAddress.host
                phase = .handling(style)
                return table.dispatch(request, self)
            }
        }
        try admitBody(byteCount: parser.bodyByteCount)
        if hasInputEnded {
            guard parser.progress == .betweenRequests else { throw .truncated }
            finish(lingers: false)
        } else if parser.progress != progress {
            wait(for: parser.progress)
        }
    }

    private func wait(for progress: RequestParser.Progress) {
        phase = .reading(progress)
        restartDeadline()
    }

    private func admitBody(byteCount: Int) throws(HTTPRefusal) {
        charge(byteCount: byteCount)
        guard byteCount <= table.limits.smallBodyBytes || table.bodyByteCount <= table.limits.totalBodyBytes else {
            throw .overloaded("The server is receiving too many large requests.")
        }
    }

    private func charge(byteCount: Int) {
        table.bodyByteCount += byteCount - chargedByteCount
        chargedByteCount = byteCount
    }

    // MARK: Replies

    /// Takes the handler's answer, whether or not the client is still there.
    func respond(with response: HTTPResponse) {
        charge(byteCount: 0)
        guard case .handling(var style) = phase else { return openClosedStream(for: response) }
        if table.isShuttingDown || response.onOpen != nil { style.keepsAlive = false }
        write(response, style: style)
        if let onOpen = response.onOpen, !style.omitsBody {
            let stream = makeStream()
            phase = .streaming(stream, isChunked: !style.isLegacy)
            parser = RequestParser()
            onOpen(stream)
            if table.isShuttingDown { stream.finish() }
            if hasInputEnded { abandon(stream) }
        } else if style.keepsAlive {
            wait(for: .betweenRequests)
        } else {
            finish(lingers: true)
            openClosedStream(for: response)
        }
        advance()
    }

    func refuse(_ reason: HTTPRefusal) {
        let response = table.response(to: reason)
        write(response, style: ReplyStyle())
        finish(lingers: true)
        openClosedStream(for: response)
    }

    private func write(_ response: HTTPResponse, style: ReplyStyle) {
        let seconds = SystemClock.wallMilliseconds / 1_000
        let (head, body) = table.encoder.encode(response, style: style, unixSeconds: seconds)
        socket.write(head)
        socket.write(body)
    }

    private func drained() {
        lastProgress = nil
        switch phase {
        case .reading, .handling: if isPaused { advance() }
        case .streaming(let stream, _): stream.socketDrained()
        case .closing(let lingers): if !lingers || hasInputEnded { close() }
        case .closed: break
        }
    }

    // MARK: Streams

    func send(_ batch: ResponseStream.Batch) {
        guard case .streaming(_, let isChunked) = phase else { return }
        if batch.byteCount > 0 {
            if isChunked { socket.write(Array("\(String(batch.byteCount, radix: 16))\r\n".utf8)) }
            for piece in batch.pieces { socket.write(piece) }
            if isChunked { socket.write(Self.lineEnd) }
        }
        guard batch.isLast else { return }
        if isChunked { socket.write(Self.lastChunk) }
        finish(lingers: false)
    }

    private func makeStream() -> ResponseStream {
        ResponseStream(loop: table.loop, connection: self, backlogLimit: table.limits.streamBacklogBytes)
    }

    /// Lets the owner of a stream that nobody will read clean up in the usual way.
    private func openClosedStream(for response: HTTPResponse) {
        guard let onOpen = response.onOpen else { return }
        let stream = makeStream()
        stream.closed()
        onOpen(stream)
    }

    /// The end of input is the only prompt sign that a listener has left. A client that merely stopped sending still
    /// gets what was written, but not the last chunk, which would claim that the body is complete.
    private func abandon(_ stream: ResponseStream) {
        stream.flush()
        if case .streaming = phase { finish(lingers: false) }
    }

    // MARK: Closing

    /// Starts a shutdown. A request that has begun is still answered.
    func windDown() {
        switch phase {
        case .reading(.betweenRequests): finish(lingers: parser.bufferedByteCount > 0)
        case .streaming(let stream, _): stream.finish()
        case .reading, .handling, .closing, .closed: break
        }
        advance()
    }

    func checkTimeouts(now: Duration) {
        if socket.queuedByteCount > 0 { return checkOutput(now: now) }
        guard now >= deadline else { return }
        switch phase {
        case .reading(.inHead): refuse(.timedOut(part: "headers", after: table.limits.headerTimeout))
        case .reading(.inBody): refuse(.timedOut(part: "body", after: table.limits.bodyTimeout))
        case .reading(.betweenRequests), .closing: close()
        case .handling, .streaming, .closed: break
        }
    }

    func close() {
        socket.close()
        leave(for: .closed)
        table.remove(self)
    }

    /// While output waits, only its progress is judged: the client may be busy reading.
    private func checkOutput(now: Duration) {
        restartDeadline()
        if let lastProgress, lastProgress.sentByteCount == socket.sentByteCount {
            if now - lastProgress.time >= table.limits.stalledWriteTimeout { close() }
        } else {
            lastProgress = (now, socket.sentByteCount)
        }
    }

    private func restartDeadline() {
        let timeout: Duration =
            switch phase {
            case .reading(.betweenRequests): table.limits.idleTimeout
            case .reading(.inHead): table.limits.headerTimeout
            case .reading(.inBody): table.limits.bodyTimeout
            case .closing: table.limits.lingerTimeout
            case .handling, .streaming, .closed: .zero
            }
        deadline = SystemClock.monotonic + timeout
    }

    private func finish(lingers: Bool) {
        guard socket.queuedByteCount > 0 || (lingers && !hasInputEnded) else { return close() }
        socket.finishWriting()
        leave(for: .closing(lingers: lingers))
        restartDeadline()
    }

    private func leave(for next: Phase) {
        let previous = phase
        phase = next
        parser = RequestParser()
        switch previous {
        case .reading: charge(byteCount: 0)
        case .streaming(let stream, _): stream.closed()
        // A handler holds its request's body until it answers, so `respond` lifts that charge.
        case .handling, .closing, .closed: break
        }
    }
}
