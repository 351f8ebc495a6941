import TocsinCrypto
import TocsinEventLoop
import TocsinReplication

/// Frames inside TLS on one socket.
@CoreActor
final class PeerConnection: PeerLink {
    enum Ending {
        case closed
        /// The connection failed for a reason that is logged.
        case fault(String)
    }

    /// With this much unsent, the link is congested until all of it has gone.
    static let congestionBytes = 2 << 20
    /// With this much unsent, the link is given up.
    static let backlogByteLimit = 128 << 20

    let isOutgoing: Bool
    let remoteAddress: HostPort
    /// When bytes last arrived, or when the connection was made.
    var heardAt = SystemClock.monotonic
    private(set) var isCongested = false

    var onSecured: () -> Void = {}
    var onFrame: (PeerFrame) -> Void = { _ in }
    var onCongestionChange: (Bool) -> Void = { _ in }
    /// Called once, unless `close` comes first.
    var onEnd: (Ending) -> Void = { _ in }

    private let socket: TCPConnection
    private let session: TLSSession
    private var decoder = FrameDecoder()
    private var unsent: [UInt8] = []
    private var isOpen = true

    init(socket: TCPConnection, tls: PeerTLSContext, isOutgoing: Bool) throws {
        self.socket = socket
        self.isOutgoing = isOutgoing
        remoteAddress = socket.remoteAddress
        session = try TLSSession(context: tls, role: isOutgoing ? .client : .server)
    }

    func start() {
        socket.onDrain = { self.setCongested(false) }
        socket.startReading { span in
            var bytes: [UInt8] = []
            bytes.append(copying: span)
            self.received(bytes)
        } onEnd: { _ in
            self.end(.closed)
        }
        writeCiphertext()
    }

    /// The frames of one turn of the loop are encrypted and written together.
    func send(frameBytes: [UInt8]) {
        guard isOpen else { return }
        if unsent.isEmpty { CoreActor.loop.atEndOfTurn { self.flush() } }
        unsent += frameBytes
    }

    /// With `afterSending`, what was sent before still goes out.
    func close(afterSending: Bool = false) {
        if afterSending { flush() }
        guard isOpen else { return }
        isOpen = false
        socket.onDrain = nil
        if afterSending { socket.closeAfterWriting() } else { socket.close() }
        onSecured = {}
        onFrame = { _ in }
        onCongestionChange = { _ in }
        onEnd = { _ in }
    }

    func end(_ ending: Ending) {
        let onEnd = onEnd
        if case .fault = ending { close(afterSending: socket.queuedByteCount < Self.congestionBytes) } else { close() }
        onEnd(ending)
    }

    private func received(_ ciphertext: [UInt8]) {
        let wasSecure = session.isEstablished
        do {
            // Also after a failure, since the alert is how the other side learns the cause.
            defer { writeCiphertext() }
            decoder.append(try session.receive(ciphertext))
        } catch {
            return end(.fault(error.description))
        }
        // Bytes from someone who has not proved the secret must not keep a connection alive.
        guard session.isEstablished else { return }
        heardAt = SystemClock.monotonic
        if !wasSecure { onSecured() }
        do {
            while isOpen, let frame = try decoder.next() { onFrame(frame) }
        } catch {
            end(.fault("it sent a malformed frame: \(error)"))
        }
    }

    private func flush() {
        guard isOpen, !unsent.isEmpty else { return }
        let plaintext = unsent
        unsent = []
        do {
            try session.send(plaintext)
        } catch {
            return end(.fault(error.description))
        }
        writeCiphertext()
        if socket.queuedByteCount > Self.backlogByteLimit { return end(.fault("it has stopped reading")) }
        if socket.queuedByteCount > Self.congestionBytes { setCongested(true) }
    }

    private func writeCiphertext() {
        let ciphertext = session.takeOutput()
        if !ciphertext.isEmpty { socket.write(ciphertext) }
    }

    private func setCongested(_ value: Bool) {
        guard value != isCongested else { return }
        isCongested = value
        onCongestionChange(value)
    }
}
