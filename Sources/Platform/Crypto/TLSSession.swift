import COpenSSL

/// What decides whom a session trusts.
protocol TLSContext: AnyObject {
    var handle: OpaquePointer { get }

    /// Explains the handshake that just failed, and empties this thread's error queue.
    func explainFailedHandshake(of session: OpaquePointer) -> TLSError

    /// Throws for a handshake that OpenSSL has accepted and that still will not do.
    func checkFinishedHandshake(of session: OpaquePointer) throws(TLSError)
}

/// One end of an encrypted connection. It does no I/O: give it what the socket read, and after every call, failed ones
/// included, write `takeOutput()` to the socket. After a failure every call throws the same error.
package final class TLSSession {
    package enum Role: Sendable {
        case client, server
    }

    private enum State: Equatable {
        case awaitingFirstByte, handshaking, established
        case failed(TLSError)
    }

    /// The most plaintext that a TLS record holds.
    private static let recordBytes = 16_384
    /// The types of the records that can open a conversation: an alert and a handshake message.
    private static let openingRecordTypes: ClosedRange<UInt8> = 21...22

    /// Held because OpenSSL's callbacks may read from it.
    private let context: any TLSContext
    private let handle: OpaquePointer
    private var state = State.awaitingFirstByte
    private var output: [UInt8] = []

    /// A session between nodes. A client's first message is ready in `takeOutput()` when this returns.
    package convenience init(context: PeerTLSContext, role: Role) throws(TLSError) {
        try self.init(context, role: role) { _ in true }
    }

    /// A session with a server that must prove to be `host`, a name or a numeric address. The first message is ready in
    /// `takeOutput()` when this returns.
    package convenience init(context: ClientTLSContext, host: String) throws(TLSError) {
        try self.init(context, role: .client) { handle in
            // A numeric address may not be sent as a server name.
            X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(handle), host) == 1
                || (SSL_set1_host(handle, host) == 1 && COpenSSL_set_server_name(handle, host) == 1)
        }
    }

    /// A session with a client, which may be anyone.
    package convenience init(context: ServerTLSContext) throws(TLSError) {
        try self.init(context, role: .server) { _ in true }
    }

    private init(_ context: any TLSContext, role: Role, configure: (OpaquePointer) -> Bool) throws(TLSError) {
        guard let created = SSL_new(context.handle) else { throw .takeFromErrorQueue() }
        self.context = context
        handle = created
        SSL_set_bio(handle, BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()))
        guard SSL_get_rbio(handle) != nil, SSL_get_wbio(handle) != nil, configure(handle) else {
            throw .takeFromErrorQueue()
        }
        switch role {
        case .client:
            // Nodes trust no root, so one that is answered with a certificate instead of the key refuses it.
            SSL_set_verify(handle, SSL_VERIFY_PEER, nil)
            SSL_set_connect_state(handle)
        case .server:
            SSL_set_accept_state(handle)
        }
        try attempt(advanceHandshake)
    }

    deinit {
        SSL_free(handle)
    }

    /// The other side has proved who it is, and nothing has failed since.
    package var isEstablished: Bool { state == .established }

    /// Takes the next bytes from the socket, split anywhere, and returns the plaintext that they complete.
    package func receive(_ ciphertext: [UInt8]) throws(TLSError) -> [UInt8] {
        var plaintext: [UInt8] = []
        try attempt { () throws(TLSError) in
            guard let firstByte = ciphertext.first else { return }
            if state == .awaitingFirstByte {
                guard Self.openingRecordTypes.contains(firstByte) else { throw .notTLS }
                state = .handshaking
            }
            var written = 0
            guard BIO_write_ex(SSL_get_rbio(handle), ciphertext, ciphertext.count, &written) == 1 else {
                throw .takeFromErrorQueue()
            }
            if !isEstablished { try advanceHandshake() }
            if isEstablished { plaintext = try readPlaintext(expectedBytes: ciphertext.count) }
        }
        return plaintext
    }

    /// Encrypts all of `plaintext` into the output. Fails unless the session is established.
    package func send(_ plaintext: [UInt8]) throws(TLSError) {
        try attempt { () throws(TLSError) in
            guard isEstablished else { throw .failed("data was sent before the handshake had finished") }
            // One record at a time, because OpenSSL's buffer never shrinks from the largest size that it has held.
            for start in stride(from: 0, to: plaintext.count, by: Self.recordBytes) {
                let status = plaintext[start...].prefix(Self.recordBytes).withUnsafeBytes {
                    SSL_write(handle, $0.baseAddress, Int32($0.count))
                }
                guard status > 0 else { throw .takeFromErrorQueue() }
                collectOutput()
            }
        }
    }

    /// Adds the alert that marks the end of what this side sends. Does nothing unless the session is established.
    package func finishSending() {
        guard isEstablished else { return }
        try? attempt { _ = SSL_shutdown(handle) }
    }

    /// The ciphertext produced since the last call. After a failure it holds the alert, if any, that tells the other
    /// side why.
    package func takeOutput() -> [UInt8] {
        defer { output = [] }
        return output
    }

    private func attempt(_ work: () throws(TLSError) -> Void) throws(TLSError) {
        if case .failed(let error) = state { throw error }
        // `SSL_get_error` would take another library's leftover error for ours.
        ERR_clear_error()
        defer {
            collectOutput()
            if ERR_peek_error() != 0 { ERR_clear_error() }
        }
        do {
            try work()
        } catch {
            state = .failed(error)
            throw error
        }
    }

    private func advanceHandshake() throws(TLSError) {
        let status = SSL_do_handshake(handle)
        guard status == 1 else {
            if SSL_get_error(handle, status) == SSL_ERROR_WANT_READ { return }
            throw context.explainFailedHandshake(of: handle)
        }
        try context.checkFinishedHandshake(of: handle)
        state = .established
    }

    private func readPlaintext(expectedBytes: Int) throws(TLSError) -> [UInt8] {
        var plaintext: [UInt8] = []
        plaintext.reserveCapacity(expectedBytes)
        let status = withUnsafeTemporaryAllocation(of: UInt8.self, capacity: Self.recordBytes) { record in
            while true {
                let count = SSL_read(handle, record.baseAddress, Int32(record.count))
                guard count > 0 else { return SSL_get_error(handle, count) }
                plaintext += UnsafeBufferPointer(rebasing: record.prefix(Int(count)))
            }
        }
        switch status {
        case SSL_ERROR_WANT_READ: return plaintext
        case SSL_ERROR_ZERO_RETURN:
            let closure = TLSError.failed("the other side closed the session")
            guard !plaintext.isEmpty else { throw closure }
            // Its last words may say why, and which requests it has taken.
            state = .failed(closure)
            return plaintext
        default: throw .takeFromErrorQueue()
        }
    }

    private func collectOutput() {
        let buffer = SSL_get_wbio(handle)
        var start: UnsafeRawPointer?
        let count = withUnsafeMutablePointer(to: &start) { BIO_ctrl(buffer, BIO_CTRL_INFO, 0, $0) }
        guard count > 0 else { return }
        output += UnsafeRawBufferPointer(start: start, count: count)
        BIO_ctrl(buffer, BIO_CTRL_RESET, 0, nil)
    }
}
