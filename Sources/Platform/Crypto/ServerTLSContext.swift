import COpenSSL

/// What a server shows its clients: one certificate chain and its key, over TLS 1.2 or later.
package final class ServerTLSContext: TLSContext, Sendable {
    /// For TLS 1.2: forward secrecy and authenticated encryption, which TLS 1.3 always has.
    private static let ciphers = "ECDHE+AESGCM:ECDHE+CHACHA20"

    // OpenSSL lets threads share a context that is no longer being changed, and this one changes only in `init`.
    nonisolated(unsafe) let handle: OpaquePointer

    /// Blocks while it reads the files. Both are PEM, and they may be the same file.
    /// - Parameter certificateFile: The server's certificate, and then any that lead from it towards a root.
    package init(certificateFile: String, keyFile: String) throws(CryptoError) {
        guard let created = SSL_CTX_new(TLS_server_method()) else { throw CryptoError("OpenSSL could not start TLS") }
        handle = created
        guard SSL_CTX_ctrl(handle, SSL_CTRL_SET_MIN_PROTO_VERSION, Int(TLS1_2_VERSION), nil) == 1,
            SSL_CTX_set_cipher_list(handle, Self.ciphers) == 1
        else { throw CryptoError("this machine's OpenSSL has no modern ciphers for TLS 1.2") }
        SSL_CTX_set_options(handle, COpenSSL_OP_NO_RENEGOTIATION)
        // Clients resume by tickets, which cost the server no memory.
        SSL_CTX_ctrl(handle, SSL_CTRL_SET_SESS_CACHE_MODE, Int(SSL_SESS_CACHE_OFF), nil)
        SSL_CTX_ctrl(handle, SSL_CTRL_MODE, Int(SSL_MODE_RELEASE_BUFFERS), nil)
        // OpenSSL would otherwise ask the terminal for the passphrase of an encrypted key.
        SSL_CTX_set_default_passwd_cb(handle) { _, _, _, _ in -1 }

        // With the key first, a certificate for another key loads, and the last check names the mismatch.
        ERR_clear_error()
        guard SSL_CTX_use_PrivateKey_file(handle, keyFile, SSL_FILETYPE_PEM) == 1 else {
            throw CryptoError("\(keyFile) must hold a private key in PEM form, without a passphrase")
        }
        guard SSL_CTX_use_certificate_chain_file(handle, certificateFile) == 1 else {
            let reason = ERR_reason_error_string(ERR_peek_error()).map { " (\(String(cString: $0)))" } ?? ""
            throw CryptoError("\(certificateFile) must hold usable certificates in PEM form\(reason)")
        }
        guard SSL_CTX_check_private_key(handle) == 1 else {
            throw CryptoError("the key in \(keyFile) does not match the first certificate in \(certificateFile)")
        }
        ERR_clear_error()
    }

    deinit {
        SSL_CTX_free(handle)
    }

    package var hasExpired: Bool {
        X509_cmp_current_time(X509_get0_notAfter(SSL_CTX_get0_certificate(handle))) < 0
    }

    func explainFailedHandshake(of session: OpaquePointer) -> TLSError { .takeFromErrorQueue() }

    func checkFinishedHandshake(of session: OpaquePointer) {}
}
