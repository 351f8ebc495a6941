import TocsinCrypto
import TocsinEventLoop
import TocsinLog
import TocsinReplication

/// How a node meets its peers.
package struct PeerSettings: Sendable {
    package var secret: String
    package var listen: HostPort
    package var seeds: [HostPort]
    /// The node knows that its cluster exists, so it never starts a new one, even if every node has lost its data.
    package var hasHadPeers = false
    /// Connections that have yet to say who they are. A further one pushes out the oldest.
    let unidentifiedLimit: Int

    package init(secret: String, listen: HostPort, seeds: [HostPort], fileLimit: Int) {
        unidentifiedLimit = min(256, max(fileLimit / 16, 8))
        self.secret = secret
        self.listen = listen
        self.seeds = seeds
    }
}

/// A node's peer port, its links and its dialling.
@CoreActor
package final class PeerNetwork: PeerTransport {
    private let links: PeerLinks
    private let dialer: PeerDialer
    private let listener: TCPListener
    private let hasHadPeers: Bool

    package init(_ settings: PeerSettings, name: NodeName, incarnation: UInt64, logger: Logger) throws {
        let tls = try PeerTLSContext(secret: settings.secret)
        let links = PeerLinks(
            name: name, incarnation: incarnation, versions: Hello.versions,
            unidentifiedLimit: settings.unidentifiedLimit,
            tls: tls, logger: logger)
        self.links = links
        hasHadPeers = settings.hasHadPeers
        dialer = PeerDialer(name: name, seeds: settings.seeds, links: links, logger: logger)
        listener = try TCPListener(loop: CoreActor.loop, address: settings.listen) {
            links.adopt($0, isOutgoing: false)
        }
    }

    package func start(onEvent: @escaping @CoreActor (PeerEvent) -> Void) {
        links.onEvent = { [dialer] event in
            onEvent(event)
            if case .closed(let peer) = event { dialer.linkClosed(to: peer) }
        }
        dialer.onRefusal = { onEvent(.refused($0)) }
        dialer.onSeedsTried = { [hasHadPeers] isAlone, answered in
            onEvent(.seedsTried(isAlone: isAlone && !hasHadPeers, founders: hasHadPeers ? nil : answered))
        }
    }

    package func link(to peer: NodeName) -> (any PeerLink)? { links.connection(to: peer) }

    package func setMembers(_ addresses: [NodeName: HostPort]) { dialer.setMembers(addresses) }

    package func tick() {
        links.sweep()
        dialer.dialWhatIsDue()
    }

    /// The port closes first, so that peers which redial are refused and take over at once.
    package func close() {
        listener.close()
        dialer.stop()
        links.closeAll()
    }
}
