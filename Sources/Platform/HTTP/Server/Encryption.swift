import TocsinCrypto
import TocsinEventLoop

/// The TLS between a client's connection and its socket.
final class Encryption {
    private let session: TLSSession
    private let socket: TCPConnection
    /// Gathered so that the parts of one reply share a record.
    private var pendingPlaintext: [UInt8] = []
    private var wasEstablished = false

    init(context: ServerTLSContext, socket: TCPConnection) throws(TLSError) {
        session = try TLSSession(context: context)
        self.socket = socket
    }

    /// The client has said that it is done.
    var hasEnded: Bool { wasEstablished && !session.isEstablished }

    /// Answers the handshake, and returns the plaintext that the bytes complete.
    func decrypt(_ bytes: Span<UInt8>) throws(TLSError) -> [UInt8] {
        var ciphertext: [UInt8] = []
        ciphertext.append(copying: bytes)
        defer { socket.write(session.takeOutput()) }
        let plaintext = try session.receive(ciphertext)
        if session.isEstablished || !plaintext.isEmpty { wasEstablished = true }
        return plaintext
    }

    func append(_ bytes: [UInt8]) {
        pendingPlaintext += bytes
    }

    /// Sends what was appended. Before the handshake and after a failure nobody could read it, so it is dropped.
    func flush() {
        defer { pendingPlaintext = [] }
        guard session.isEstablished else { return }
        try? session.send(pendingPlaintext)
        socket.write(session.takeOutput())
    }

    /// Lets the client tell the end of the output from a cut.
    func finish() {
        session.finishSending()
        socket.write(session.takeOutput())
    }
}
