import CLibuv

/// A failed network operation: what was attempted, on what address, and the system's reason.
package struct SocketError: Error, CustomStringConvertible {
    private let attempt: String
    private let address: HostPort
    private let status: Int32

    init(_ attempt: String, _ address: HostPort, status: Int32) {
        self.attempt = attempt
        self.address = address
        self.status = status
    }

    package var isConnectionRefused: Bool { status == UV_ECONNREFUSED.rawValue }

    package var description: String {
        "cannot \(attempt) \(address): \(describe(status: status))"
    }
}

/// libuv's text for one of its error codes.
func describe(status: Int32) -> String {
    let capacity = 128
    var text = [UInt8](repeating: 0, count: capacity)
    uv_strerror_r(status, &text, capacity)
    return String(decoding: text.prefix { $0 != 0 }, as: UTF8.self)
}
