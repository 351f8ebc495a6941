import TocsinCrypto
import TocsinEventLoop

/// One client's connection. Its requests are handled one at a time, so the replies keep their order.
final class ServerConnection {
    private static let lineEnd = Array("\r\n".utf8)
    private static let lastChunk = Array("0\r\n\r\n".utf8)
    /// With more output than this waiting, only a WebSocket's latest ping is answered, and later.
    private static let pongBacklogLimit = 4_096

    private enum Framing {
        case untilClose, chunks, webSocket
    }

    private enum Phase {
        case reading(RequestParser.Progress)
        case handling(ReplyStyle)
        case streaming(ResponseStream, Framing)
        /// A WebSocket's close frame is on its way, and the client's is awaited.
        case parting
        /// The last reply is on its way. A lingering connection then waits for the client to close, because closing
        /// with input unread sends a reset, which can destroy that reply.
        case closing(lingers: Bool)
        case closed
    }

    private let socket: TCPConnection
    private let table: ConnectionTable
    private var encryption: Encryption?
    private var parser = RequestParser()
    private var frames = WebSocketReader()
    private var owedPong: [UInt8]?
    private var phase = Phase.reading(.betweenRequests)
    private var hasInputEnded = false
    private var isPaused = false
    /// This connection's part of the table's `bodyByteCount`.
    private var chargedByteCount = 0
    private(set) var waitingByteCount = 0 {
        didSet { if waitingByteCount != oldValue { table.waitingByteCount += waitingByteCount - oldValue } }
    }

    /// When the connection opened, or gave its last reply.
    private(set) var waitingSince = SystemClock.monotonic
    /// When the reading or closing phase times out.
    private var deadline: Duration
    /// When output was last seen to move, while some is waiting.
    private var lastProgress: (time: Duration, sentByteCount: Int)?

    init(_ socket: TCPConnection, encryption: Encryption?, table: ConnectionTable) {
        self.encryption = encryption
        self.socket = socket
        self.table = table
        deadline = waitingSince + table.limits.headerTimeout
        socket.onDrain = { self.drained() }
        socket.startReading(onData: { self.received($0) }, onEnd: { self.inputEnded(error: $0) })
    }

    var queuedByteCount: Int { socket.queuedByteCount }

    var isIdle: Bool {
        guard case .reading(.betweenRequests) = phase else { return false }
        return socket.queuedByteCount == 0
    }

    var isWaitingForClient: Bool {
        switch phase {
        case .reading, .parting, .closing: true
        case .handling, .streaming, .closed: false
        }
    }

    private var isBackedUp: Bool { socket.queuedByteCount > table.limits.queuedReplyBytes }

    // MARK: Encryption

    private func received(_ bytes: Span<UInt8>) {
        guard let encryption else { return read(bytes) }
        if case .closing = phase { return }
        do {
            let plaintext = try encryption.open(bytes)
            if !plaintext.isEmpty { read(plaintext.span) }
            if encryption.hasEnded { inputEnded(error: nil) }
        } catch {
            guard error == .notTLS else { return finish(lingers: false) }
            self.encryption = nil
            refuse(.notEncrypted)
        }
    }

    /// `transmit` must follow.
    private func queue(_ bytes: [UInt8]) {
        if let encryption { encryption.append(bytes) } else { socket.write(bytes) }
    }

    /// Sends `bytes` after whatever was queued.
    private func transmit(_ bytes: [UInt8] = []) {
        queue(bytes)
        encryption?.seal()
    }

    // MARK: Requests

    private func read(_ bytes: Span<UInt8>) {
        switch phase {
        case .reading, .handling:
            parser.append(bytes)
            advance()
        case .streaming(_, .webSocket), .parting:
            readFrames(bytes)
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
        case .parting: finish(lingers: false)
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
        waitingByteCount = parser.heldByteCount(countingBodyUpTo: table.limits.smallBodyBytes)
        let shouldPause =
            switch phase {
            case .reading, .handling: isBackedUp || isHoldingTooMuchInput
            case .streaming, .parting, .closing, .closed: false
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
                transmit(ResponseEncoder.continueLine)
            case .request(var request, let style):
                try admitBody(byteCount: request.body.count)
                request.remoteHost = socket.remoteAddress.host
                request.isSecure = encryption != nil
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
        if let reason = response.refusal ?? objection(to: response, style: style) {
            refuse(reason, adding: response.refusal == nil ? [] : response.headers, omitsBody: style.omitsBody)
            openClosedStream(for: response)
            return advance()
        }
        if table.isShuttingDown || response.onOpen != nil { style.keepsAlive = false }
        write(response, style: style)
        if let onOpen = response.onOpen, !style.omitsBody {
            let stream = makeStream()
            table.streamCount += 1
            phase = .streaming(stream, response.opensWebSocket ? .webSocket : style.isLegacy ? .untilClose : .chunks)
            let earlyInput = parser.bufferedBytes
            parser = RequestParser()
            onOpen(stream)
            read(earlyInput.span)
            if table.isShuttingDown { stream.finish() }
            if hasInputEnded { abandon(stream) }
        } else if style.keepsAlive {
            wait(for: .betweenRequests)
            waitingSince = deadline - table.limits.idleTimeout
        } else {
            finish(lingers: true)
            openClosedStream(for: response)
        }
        advance()
    }

    private func objection(to response: HTTPResponse, style: ReplyStyle) -> HTTPRefusal? {
        if response.opensWebSocket, style.isLegacy { return .handshakeNotForwarded }
        guard response.onOpen != nil, table.streamCount >= table.limits.maxStreams else { return nil }
        return .overloaded("The server has as many streams open as it can hold.")
    }

    func refuse(_ reason: HTTPRefusal, adding headers: [(String, String)] = [], omitsBody: Bool = false) {
        var response = table.response(to: reason)
        response.headers = response.headers.filter { own in !headers.contains { $0.0 == own.0 } } + headers
        write(response, style: ReplyStyle(omitsBody: omitsBody))
        finish(lingers: true)
        openClosedStream(for: response)
    }

    private func write(_ response: HTTPResponse, style: ReplyStyle) {
        let seconds = SystemClock.wallMilliseconds / 1_000
        let (head, body) = table.encoder.encode(response, style: style, unixSeconds: seconds)
        queue(head)
        transmit(body)
    }

    private func drained() {
        lastProgress = nil
        switch phase {
        case .reading, .handling:
            if isPaused { advance() }
            if table.isShuttingDown, isIdle { finish(lingers: true) }
        case .streaming(let stream, _):
            if let pong = owedPong.take() { transmit(pong) } else { stream.socketDrained() }
        case .closing(let lingers): if !lingers || hasInputEnded { close() }
        case .parting, .closed: break
        }
    }

    // MARK: Streams

    func send(_ batch: ResponseStream.Batch) {
        guard case .streaming(_, let framing) = phase else { return }
        let isChunked = framing == .chunks
        if batch.byteCount > 0 {
            if let pong = owedPong.take() { queue(pong) }
            if isChunked { queue(table.chunkHeader(for: batch.byteCount)) }
            for piece in batch.pieces { queue(piece) }
            transmit(isChunked ? Self.lineEnd : [])
        }
        guard batch.isLast else { return }
        guard framing != .webSocket else { return part(table.isShuttingDown ? .goingAway : .normal) }
        if isChunked { transmit(Self.lastChunk) }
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
        switch phase {
        case .streaming, .parting: finish(lingers: false)
        case .reading, .handling, .closing, .closed: break
        }
    }

    // MARK: WebSockets

    private func readFrames(_ bytes: Span<UInt8>) {
        let limit = table.limits.webSocketMessageBytes
        var offset = 0
        do {
            while let event = try frames.next(in: bytes, at: &offset, messageLimit: limit) {
                switch event {
                case .ping(let payload):
                    answerPing(payload)
                case .close(let code):
                    part(code.map { WebSocketClosure(code: $0) } ?? .normal)
                    return finish(lingers: false)
                }
            }
        } catch {
            part(error)
            finish(lingers: true)
        }
    }

    private func answerPing(_ payload: [UInt8]) {
        guard case .streaming = phase else { return }
        owedPong = WebSocketFrame.pong(payload)
        if socket.queuedByteCount <= Self.pongBacklogLimit, let pong = owedPong.take() { transmit(pong) }
    }

    /// Sends the close frame, unless that has been done.
    private func part(_ closure: WebSocketClosure) {
        guard case .streaming = phase else { return }
        transmit(WebSocketFrame.close(closure))
        leave(for: .parting)
        restartDeadline()
    }

    // MARK: Closing

    func finishStream() {
        if case .streaming(let stream, _) = phase { stream.finish() }
    }

    func checkTimeouts(now: Duration) {
        if socket.queuedByteCount > 0 { return checkOutput(now: now) }
        guard now >= deadline else { return }
        switch phase {
        case .reading(.inHead): refuse(.timedOut(part: "headers", after: table.limits.headerTimeout))
        case .reading(.inBody): refuse(.timedOut(part: "body", after: table.limits.bodyTimeout))
        case .reading(.betweenRequests), .parting, .closing: close()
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
            case .parting, .closing: table.limits.lingerTimeout
            case .handling, .streaming, .closed: .zero
            }
        deadline = SystemClock.monotonic + timeout
    }

    private func finish(lingers: Bool) {
        encryption?.finish()
        guard socket.queuedByteCount > 0 || (lingers && !hasInputEnded) else { return close() }
        socket.finishWriting()
        leave(for: .closing(lingers: lingers))
        restartDeadline()
    }

    private func leave(for next: Phase) {
        let previous = phase
        phase = next
        (parser, waitingByteCount) = (RequestParser(), 0)
        switch previous {
        case .reading: charge(byteCount: 0)
        case .streaming(let stream, _):
            table.streamCount -= 1
            stream.closed()
        // A handler holds its request's body until it answers, so `respond` lifts that charge.
        case .handling, .parting, .closing, .closed: break
        }
    }
}
