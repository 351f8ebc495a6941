import TocsinCluster
import TocsinEventLoop
import TocsinReplication

/// The wires between the machines of a `MemoryCluster`.
@CoreActor
package final class MemoryNetwork {
    /// The way from one machine to another.
    package struct Route {
        /// Frames wait, as TCP would hold them, until the cut ends or the link is given up.
        package var isCut = false
        /// Frames that have a delay arrive at the first turn of the clock after it.
        package var delay = Duration.zero
    }

    private var routes: [[Int]: Route] = [:]
    /// The transport of each machine's running process, by the machine's index.
    var listeners: [Int: MemoryTransport] = [:]
    /// The machines that are switched on, and so refuse a connection while they run no process.
    var powered: Set<Int> = []
    /// By the machine's index.
    var names: [NodeName] = []
    /// The links that have frames on their way.
    private var busyLinks: [MemoryLink] = []
    let clock: ManualClock

    init(clock: ManualClock) { self.clock = clock }

    package subscript(from sender: Int, to receiver: Int) -> Route {
        get { routes[[sender, receiver]] ?? Route() }
        set { routes[[sender, receiver]] = newValue }
    }

    /// Ends every cut and every delay.
    package func heal() { routes = [:] }

    func isOpen(between first: Int, and second: Int) -> Bool {
        !self[from: first, to: second].isCut && !self[from: second, to: first].isCut
    }

    func watch(_ link: MemoryLink) { busyLinks.append(link) }

    func deliverWhatIsDue() {
        let links = busyLinks
        busyLinks = []
        for link in links {
            link.isWatched = false
            link.deliver()
        }
    }
}

/// One end of a connection. It delivers in order.
@CoreActor
final class MemoryLink: PeerLink {
    private struct Packet {
        /// Nil for the end of the connection.
        let frameBytes: [UInt8]?
        let dueAt: Duration
    }

    let isCongested = false
    let peerIndex: Int
    /// The other end of the connection.
    weak var reverse: MemoryLink?
    var heardAt: Duration
    var isWatched = false

    private let network: MemoryNetwork
    private let ownIndex: Int
    private let receiver: MemoryTransport
    private var packets: ArraySlice<Packet> = []
    private var isClosed = false

    init(from ownIndex: Int, to receiver: MemoryTransport, network: MemoryNetwork) {
        self.ownIndex = ownIndex
        self.receiver = receiver
        self.network = network
        peerIndex = receiver.index
        heardAt = network.clock.uptime
    }

    func send(frameBytes: [UInt8]) { enqueue(frameBytes) }

    func close(tellsPeer: Bool) {
        if tellsPeer { enqueue(nil) }
        isClosed = true
    }

    /// Hands over the frames that are due, and leaves the rest to a later turn of the clock.
    func deliver() {
        let isBlocked = network[from: ownIndex, to: peerIndex].isCut || receiver.isPaused
        while !isBlocked, let packet = packets.first, packet.dueAt <= network.clock.uptime {
            packets.removeFirst()
            if let reverse { receiver.receive(packet.frameBytes, on: reverse) }
        }
        if packets.isEmpty || reverse == nil {
            packets = []
        } else if !isWatched {
            isWatched = true
            network.watch(self)
        }
    }

    private func enqueue(_ frameBytes: [UInt8]?) {
        guard !isClosed else { return }
        let delay = network[from: ownIndex, to: peerIndex].delay
        packets.append(Packet(frameBytes: frameBytes, dueAt: network.clock.uptime + delay))
        if packets.count == 1 { CoreActor.loop.atEndOfTurn { self.deliver() } }
    }
}
