import TocsinEventLoop

/// One server that is put under load.
@CoreActor
package struct Endpoint {
    private static let connectTimeout = Duration.seconds(20)

    let name: HostPort
    /// Its name in the cluster, which is known only if the test started it.
    let node: String?
    /// The last header of every request, and the empty line after it.
    let hostHeader: [UInt8]
    private let address: HostPort

    package init(_ name: HostPort, node: String?) async throws {
        let candidates = try await CoreActor.loop.resolve(name)
        self.name = name
        self.node = node
        address = candidates.first { !$0.host.contains(":") } ?? candidates.first ?? name
        hostHeader = Array("Host: \(name)\r\n\r\n".utf8)
    }

    func connect(_ completion: @escaping (Result<TCPConnection, SocketError>) -> Void) {
        TCPConnection.connect(to: address, loop: CoreActor.loop, timeout: Self.connectTimeout, completion: completion)
    }
}
