import COpenSSL

/// What calls to servers with certificates share: TLS 1.2 or later, the roots to trust, and one application protocol.
package final class ClientTLSContext: TLSContext {
    let handle: OpaquePointer
    private let applicationProtocol: String

    /// - Parameters:
    ///   - applicationProtocol: Its name in ALPN. A server that does not choose it is refused.
    ///   - caFile: PEM certificates to trust, besides the system's.
    package init(applicationProtocol: String, caFile: String?) throws(TLSError) {
        guard let created = SSL_CTX_new(TLS_client_method()) else { throw .takeFromErrorQueue() }
        handle = created
        self.applicationProtocol = applicationProtocol
        let offer = [UInt8(applicationProtocol.utf8.count)] + applicationProtocol.utf8
        guard SSL_CTX_ctrl(handle, SSL_CTRL_SET_MIN_PROTO_VERSION, Int(TLS1_2_VERSION), nil) == 1,
            SSL_CTX_set_alpn_protos(handle, offer, UInt32(offer.count)) == 0,
            SSL_CTX_set_default_verify_paths(handle) == 1
        else { throw .takeFromErrorQueue() }
        if let caFile, SSL_CTX_load_verify_file(handle, caFile) != 1 {
            ERR_clear_error()
            throw .failed("cannot read PEM certificates from the CA file \(caFile)")
        }
        ERR_clear_error()
    }

    deinit {
        SSL_CTX_free(handle)
    }

    func explainFailedHandshake(of session: OpaquePointer) -> TLSError {
        let result = SSL_get_verify_result(session)
        guard result != X509_V_OK, let reason = X509_verify_cert_error_string(result) else {
            return .takeFromErrorQueue()
        }
        ERR_clear_error()
        return .failed("the server's certificate is not trusted: \(String(cString: reason))")
    }

    func checkFinishedHandshake(of session: OpaquePointer) throws(TLSError) {
        var name: UnsafePointer<UInt8>?
        var count: UInt32 = 0
        SSL_get0_alpn_selected(session, &name, &count)
        guard UnsafeBufferPointer(start: name, count: Int(count)).elementsEqual(applicationProtocol.utf8) else {
            throw .failed("the server does not offer the protocol \(applicationProtocol)")
        }
    }
}
