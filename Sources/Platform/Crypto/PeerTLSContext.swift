import COpenSSL

/// What all connections between nodes share: TLS 1.3, authenticated only by a key derived from the cluster secret,
/// with an ephemeral key exchange for forward secrecy. There are no certificates, tickets or early data.
package final class PeerTLSContext: TLSContext, Sendable {
    private static let identity: StaticString = "tocsin-peer-1"
    private static let salt = Array("tocsin-peer-psk1".utf8)
    private static let cipherSuite = (name: "TLS_AES_128_GCM_SHA256", code: [0x13, 0x01] as [UInt8])
    /// Named here so that nodes agree, whatever each machine's OpenSSL prefers.
    private static let keyExchangeGroups = "X25519:P-256"
    /// The index of extra data that OpenSSL reserves for the application.
    private static let ownerIndex: Int32 = 0

    // OpenSSL lets threads share a context that is no longer being changed, and this one changes only in `init`.
    nonisolated(unsafe) let handle: OpaquePointer
    private let key: [UInt8]

    /// Blocks for tens of milliseconds. One recorded handshake lets an eavesdropper test guesses offline, so the key
    /// is derived with Argon2id to make each guess costly.
    package init(secret: String) throws {
        key = try PasswordHash.deriveKey(from: secret, salt: Self.salt)
        guard let created = SSL_CTX_new(TLS_method()) else { throw TLSError.takeFromErrorQueue() }
        handle = created
        guard SSL_CTX_ctrl(handle, SSL_CTRL_SET_MIN_PROTO_VERSION, Int(TLS1_3_VERSION), nil) == 1,
            SSL_CTX_set_ciphersuites(handle, Self.cipherSuite.name) == 1,
            COpenSSL_CTX_set_groups(handle, Self.keyExchangeGroups) == 1,
            SSL_CTX_set_num_tickets(handle, 0) == 1,
            SSL_CTX_set_max_early_data(handle, 0) == 1,
            SSL_CTX_set_ex_data(handle, Self.ownerIndex, Unmanaged.passUnretained(self).toOpaque()) == 1
        else { throw TLSError.takeFromErrorQueue() }
        SSL_CTX_ctrl(handle, SSL_CTRL_SET_SESS_CACHE_MODE, Int(SSL_SESS_CACHE_OFF), nil)
        SSL_CTX_set_options(handle, COpenSSL_OP_NO_TICKET)
        // The system's openssl.cnf could have turned this on.
        SSL_CTX_clear_options(handle, COpenSSL_OP_ALLOW_NO_DHE_KEX)
        installKeyCallbacks()
        ERR_clear_error()
    }

    deinit {
        SSL_CTX_free(handle)
    }

    func explainFailedHandshake(of session: OpaquePointer) -> TLSError {
        let code = ERR_peek_error()
        let error = TLSError.takeFromErrorQueue(hint: "the other side may not be a Tocsin peer port")
        // A server cannot verify the binder of a client with another key. The alert that it then sends is
        // `illegal_parameter` or `decrypt_error`, depending on its version of OpenSSL.
        let mismatches = [
            SSL_R_BINDER_DOES_NOT_VERIFY, SSL_R_SSLV3_ALERT_ILLEGAL_PARAMETER, SSL_R_TLSV1_ALERT_DECRYPT_ERROR,
        ]
        return ERR_GET_LIB(code) == ERR_LIB_SSL && mismatches.contains(ERR_GET_REASON(code)) ? .wrongSecret : error
    }

    func checkFinishedHandshake(of session: OpaquePointer) throws(TLSError) {
        // OpenSSL counts a handshake with an external key as a resumption.
        guard SSL_session_reused(session) == 1 else { throw .failed("the handshake did not use the cluster secret") }
    }

    private func installKeyCallbacks() {
        SSL_CTX_set_psk_use_session_callback(handle) { connection, _, identity, identityLength, session in
            guard let keySession = PeerTLSContext.makeKeySession(for: connection) else { return 0 }
            let name = PeerTLSContext.identity
            identity?.pointee = name.utf8Start
            identityLength?.pointee = name.utf8CodeUnitCount
            session?.pointee = keySession
            return 1
        }
        SSL_CTX_set_psk_find_session_callback(handle) { connection, identity, identityLength, session in
            let offered = UnsafeBufferPointer(start: identity, count: identityLength)
            let isKnown = PeerTLSContext.identity.withUTF8Buffer { $0.elementsEqual(offered) }
            // Without a session the handshake needs a certificate, and fails for lack of one.
            session?.pointee = isKnown ? PeerTLSContext.makeKeySession(for: connection) : nil
            return 1
        }
    }

    /// OpenSSL takes an external key in the form of a session, which it then owns.
    private static func makeKeySession(for connection: OpaquePointer?) -> OpaquePointer? {
        guard let owner = SSL_CTX_get_ex_data(SSL_get_SSL_CTX(connection), ownerIndex),
            let cipher = SSL_CIPHER_find(connection, cipherSuite.code),
            let session = SSL_SESSION_new()
        else { return nil }
        let key = Unmanaged<PeerTLSContext>.fromOpaque(owner).takeUnretainedValue().key
        guard SSL_SESSION_set1_master_key(session, key, key.count) == 1,
            SSL_SESSION_set_cipher(session, cipher) == 1,
            SSL_SESSION_set_protocol_version(session, TLS1_3_VERSION) == 1
        else {
            SSL_SESSION_free(session)
            return nil
        }
        return session
    }
}
