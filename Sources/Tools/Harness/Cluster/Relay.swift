import TocsinEventLoop

/// Carries one connection through a proxy.
///
/// A cut direction is a black hole: neither bytes nor the end of the connection cross it. What was sent meanwhile
/// arrives after the healing, as TCP's retransmissions would.
@CoreActor
final class Relay {
    private static let dialTimeout = Duration.seconds(10)

    let dialler: String
    var onRefused: (() -> Void)?
    var onClose: (() -> Void)?

    private let incoming: TCPConnection
    private let target: HostPort
    private var outgoing: TCPConnection?
    private var hasDialled = false
    private var isClosed = false
    private let outward = Pipe()
    private let back = Pipe()

    init(_ incoming: TCPConnection, from dialler: String, to target: HostPort) {
        self.incoming = incoming
        self.dialler = dialler
        self.target = target
    }

    func setCut(outward isOutwardCut: Bool, back isBackCut: Bool) {
        outward.isCut = isOutwardCut
        back.isCut = isBackCut
        guard !isOutwardCut, !hasDialled else { return }
        hasDialled = true
        TCPConnection.connect(to: target, loop: CoreActor.loop, timeout: Self.dialTimeout) { self.didDial($0) }
    }

    func close() {
        isClosed = true
        outward.detach()
        back.detach()
        incoming.closeAfterWriting()
        outgoing?.closeAfterWriting()
        onRefused = nil
        onClose.take()?()
    }

    private func didDial(_ result: Result<TCPConnection, SocketError>) {
        switch result {
        case .success(let connection):
            guard !isClosed else { return connection.close() }
            outgoing = connection
            outward.attach(from: incoming, to: connection) { self.close() }
            back.attach(from: connection, to: incoming) { self.close() }
        case .failure(let error):
            if error.isConnectionRefused { onRefused?() }
            close()
        }
    }
}

/// One direction of a relay. It holds no bytes itself: while it is cut or backed up, they stay with the kernel.
@CoreActor
private final class Pipe {
    /// Beyond this many unsent bytes, reading pauses.
    private static let backlogLimit = 256 * 1_024

    private var ends: (source: TCPConnection, sink: TCPConnection)?
    private var onEnd: (() -> Void)?
    private var hasSourceEnded = false

    var isCut = false {
        didSet { regulate() }
    }

    func attach(from source: TCPConnection, to sink: TCPConnection, onEnd: @escaping () -> Void) {
        ends = (source, sink)
        self.onEnd = onEnd
        sink.onDrain = { self.regulate() }
        source.startReading { bytes in
            sink.write(bytes.withUnsafeBufferPointer { Array($0) })
            self.regulate()
        } onEnd: { _ in
            self.hasSourceEnded = true
            self.regulate()
        }
        regulate()
    }

    func detach() {
        ends = nil
        onEnd = nil
    }

    private func regulate() {
        guard let (source, sink) = ends else { return }
        if hasSourceEnded, !isCut {
            onEnd?()
        } else if isCut || sink.queuedByteCount > Self.backlogLimit {
            source.pauseReading()
        } else {
            source.resumeReading()
        }
    }
}
