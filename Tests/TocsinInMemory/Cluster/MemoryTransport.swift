import TocsinCluster
import TocsinEventLoop
import TocsinReplication

/// One process's links in a `MemoryNetwork`. It is told to join every machine that exists when it starts.
@CoreActor
final class MemoryTransport: PeerTransport {
    private static let silenceLimit = Duration.seconds(5)
    private static let redialInterval = Duration.milliseconds(500)
    private static let frameHeaderByteCount = 4

    let index: Int
    var isPaused = false

    private let network: MemoryNetwork
    private let seeds: [Int]
    private let mayFound: Bool
    private var members: Set<NodeName> = []
    private var links: [NodeName: MemoryLink] = [:]
    private var onEvent: @CoreActor (PeerEvent) -> Void = { _ in }
    private var dialDueAt = Duration.zero
    private var hasMetEverySeed: Bool?

    /// - Parameter mayFound: Whether the process may start a new cluster together with its seeds.
    init(index: Int, seeds: [Int], mayFound: Bool, network: MemoryNetwork) {
        self.index = index
        self.seeds = seeds
        self.mayFound = mayFound
        self.network = network
    }

    func start(onEvent: @escaping @CoreActor (PeerEvent) -> Void) {
        self.onEvent = onEvent
        network.listeners[index] = self
    }

    func link(to peer: NodeName) -> (any PeerLink)? { links[peer] }

    func setMembers(_ addresses: [NodeName: HostPort]) { members = Set(addresses.keys) }

    func tick() {
        let now = network.clock.uptime
        guard now >= dialDueAt else { return }
        dialDueAt = now + Self.redialInterval
        for (peer, name) in network.names.enumerated() where peer != index {
            if let link = links[name], now - link.heardAt > Self.silenceLimit { closeLink(to: name) }
            if links[name] == nil, members.contains(name) || seeds.contains(peer) { dial(peer) }
        }
        reportSeeds()
    }

    func close() {
        network.listeners[index] = nil
        for name in links.keys.sorted() { links[name]?.close(tellsPeer: network.powered.contains(index)) }
        links = [:]
        onEvent = { _ in }
    }

    /// Nil in place of bytes means that the peer has closed the connection.
    func receive(_ frameBytes: [UInt8]?, on link: MemoryLink) {
        let peer = network.names[link.peerIndex]
        guard links[peer] === link else { return }
        guard let frameBytes else {
            closeLink(to: peer)
            return dial(link.peerIndex)
        }
        link.heardAt = network.clock.uptime
        guard let frame = try? PeerFrame(payload: Array(frameBytes.dropFirst(Self.frameHeaderByteCount))) else {
            preconditionFailure("\(peer) sent a frame that cannot be read")
        }
        onEvent(.frameArrived(frame, from: peer))
    }

    private func dial(_ peer: Int) {
        guard network.powered.contains(peer), network.isOpen(between: index, and: peer) else { return }
        guard let listener = network.listeners[peer] else { return onEvent(.refused(network.names[peer])) }
        guard !listener.isPaused else { return }
        let outgoing = MemoryLink(from: index, to: listener, network: network)
        let incoming = MemoryLink(from: peer, to: self, network: network)
        outgoing.reverse = incoming
        incoming.reverse = outgoing
        open(outgoing)
        listener.open(incoming)
    }

    private func open(_ link: MemoryLink) {
        let peer = network.names[link.peerIndex]
        closeLink(to: peer)
        links[peer] = link
        onEvent(.opened(peer))
    }

    private func closeLink(to peer: NodeName) {
        guard let link = links.removeValue(forKey: peer) else { return }
        link.close(tellsPeer: true)
        onEvent(.closed(peer))
    }

    private func reportSeeds() {
        let names = seeds.map { network.names[$0] }
        let hasMetAll = names.allSatisfy { links[$0] != nil }
        guard hasMetAll != hasMetEverySeed else { return }
        hasMetEverySeed = hasMetAll
        onEvent(.seedsTried(isAlone: seeds.isEmpty, founders: hasMetAll && mayFound ? names : nil))
    }
}
