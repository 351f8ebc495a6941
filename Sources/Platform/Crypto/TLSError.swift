import COpenSSL

/// Why an encrypted connection cannot go on.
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
    static func takeFromErrorQueue(hint: String = "") -> TLSError {
        defer { ERR_clear_error() }
        let reason = ERR_reason_error_string(ERR_peek_error()).map { String(cString: $0) } ?? "OpenSSL gave no reason"
        return .failed(hint.isEmpty ? reason : "\(reason); \(hint)")
    }
}
