import COpenSSL

/// Why a peer connection cannot go on.
package enum TLSError: Error, Equatable, CustomStringConvertible {
    /// The other side is a node whose cluster secret differs. Both sides report this.
    case wrongSecret
    /// The other side speaks another protocol, such as HTTP.
    case notTLS
    /// Anything else, with its reason.
    case failed(String)

    package var description: String {
        switch self {
        case .wrongSecret: "the peer has a different cluster secret"
        case .notTLS: "the other side does not speak TLS; check that the address is a peer port, not an HTTP port"
        case .failed(let reason): "TLS failed: \(reason)"
        }
    }

    /// Explains the call that just failed, and empties this thread's error queue, which libcurl reads too.
    static func takeFromErrorQueue(duringHandshake: Bool = false) -> TLSError {
        defer { ERR_clear_error() }
        let code = ERR_peek_error()
        // A server cannot verify the binder of a client with another key. The alert that it then sends is
        // `illegal_parameter` or `decrypt_error`, depending on its version of OpenSSL.
        let mismatches = [
            SSL_R_BINDER_DOES_NOT_VERIFY, SSL_R_SSLV3_ALERT_ILLEGAL_PARAMETER, SSL_R_TLSV1_ALERT_DECRYPT_ERROR,
        ]
        if duringHandshake, ERR_GET_LIB(code) == ERR_LIB_SSL, mismatches.contains(ERR_GET_REASON(code)) {
            return .wrongSecret
        }
        let reason = ERR_reason_error_string(code).map { String(cString: $0) } ?? "OpenSSL gave no reason"
        return .failed(duringHandshake ? "\(reason); the other side may not be a Tocsin peer port" : reason)
    }
}
