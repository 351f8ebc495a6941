/// A destination that the operator lets pushes go to.
package struct AllowedHost: Hashable, Sendable {
    /// In lower case, and without brackets for IPv6.
    package var host: String
    /// Nil allows any port.
    package var port: UInt16?

    package init(host: String, port: UInt16? = nil) {
        self.host = host
        self.port = port
    }
}
