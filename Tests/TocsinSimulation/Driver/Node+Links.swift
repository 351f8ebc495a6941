import TocsinReplication

struct PeerLink {
    let connection: Connection
    var heardAt: Duration
}

/// A node's request that its successors confirm a stretch, before it deletes its copy.
struct Offer {
    let stretch: Stretch
    let successors: [NodeName]
    let madeAt: Duration

    func covers(_ id: RecordID) -> Bool {
        stretch.lane == Lane(id.partition, id.dot.origin) && stretch.after < id.dot.sequence
            && id.dot.sequence <= stretch.through
    }
}

struct Dialing {
    let seeds: [NodeName]
    var untriedSeeds: Set<NodeName> = []
    /// Peers that are being dialled, or were a moment ago.
    var busy: Set<NodeName> = []
    var dueAt = Duration.zero
}

extension Node {
    private static let silenceLimit = Duration.seconds(5)
    private static let redialInterval = Duration.milliseconds(500)
    private static let dialTimeout = Duration.seconds(1)

    /// This node, or a peer that it has been hearing from, has a time that is not just its wall clock's.
    var canLearnTime: Bool {
        simulation.nodes.contains { node in
            let isHeard = simulation.network.isSound(
                between: machine, and: node.machine, since: timeline.now - .seconds(1))
            return (node === self || isHeard) && node.replica.expiryTime(at: node.moment) > 0
        }
    }

    func startDialing() {
        dialing.untriedSeeds = Set(dialing.seeds)
        if dialing.seeds.isEmpty { handle(.seedsTried(isAlone: true)) }
        dialPeers()
    }

    func reviewLinks() throws {
        guard timeline.now >= dialing.dueAt else { return }
        dialing.dueAt = timeline.now + Self.redialInterval
        for index in links.filter({ timeline.now - $0.value.heardAt > Self.silenceLimit }).keys.sorted() {
            try closeLink(to: simulation.machines[index])
        }
        dialPeers()
    }

    func dialPeers() {
        for peer in simulation.machines where links[peer.index] == nil && peer !== machine {
            let isSeed = dialing.seeds.contains(peer.name)
            guard isSeed || replica.roster[peer.name] != nil, dialing.busy.insert(peer.name).inserted else { continue }
            timeline.after(timeline.span(milliseconds: 1...20)) { [self] in try run { try $0.dial(peer) } }
        }
    }

    func send(_ message: PeerMessage, to peers: [NodeName]) {
        if case .offer(_, let digest) = message {
            offers.append(Offer(stretch: digest.stretch, successors: peers, madeAt: timeline.now))
        }
        var writer = ByteWriter()
        message.write(to: &writer)
        simulation.hash(writer.bytes)
        let frame = Frame.message(writer.bytes)
        for peer in peers { _ = send(frame, to: peer) }
    }

    /// Returns whether there is a link.
    func send(_ frame: Frame, to peer: NodeName) -> Bool {
        guard let index = simulation.machine(named: peer)?.index, let link = links[index] else { return false }
        simulation.network.send(frame, from: self, on: link.connection)
        return true
    }

    func frameArrived(_ frame: Frame, on connection: Connection) throws {
        let peer = connection.peer(of: self).machine
        guard links[peer.index]?.connection === connection else { return }
        links[peer.index]?.heardAt = timeline.now
        switch frame {
        case .message(let bytes):
            var reader = ByteReader(bytes)
            guard let message = try PeerMessage(type: reader.byte(), from: &reader) else {
                throw Violation(.driver, "\(peer.name) sent a message of an unknown type")
            }
            handle(.messageArrived(message, from: peer.name))
        case .call(let work): try work(self)
        case .end:
            try closeLink(to: peer)
            dialPeers()
        }
    }

    func closeLink(to peer: Machine) throws {
        guard let link = links.removeValue(forKey: peer.index) else { return }
        simulation.note("\(name) loses its link to \(peer.name)")
        simulation.network.send(.end, from: self, on: link.connection)
        handle(.linkClosed(peer.name))
        try failForwardedWrites(to: peer.name)
    }

    private func dial(_ peer: Machine) throws {
        guard links[peer.index] == nil else { return dialEnded(peer) }
        switch simulation.network.dial(from: self, to: peer) {
        case .connected(let connection):
            try open(connection)
            try connection.peer(of: self).run { try $0.open(connection) }
            dialEnded(peer)
        case .refused:
            handle(.connectionRefused(peer.name))
            dialEnded(peer)
        case .unanswered:
            timeline.after(Self.dialTimeout) { [self] in try run { $0.dialEnded(peer) } }
        }
    }

    private func dialEnded(_ peer: Machine) {
        dialing.busy.remove(peer.name)
        if dialing.untriedSeeds.remove(peer.name) != nil, dialing.untriedSeeds.isEmpty {
            handle(.seedsTried(isAlone: false))
        }
    }

    private func open(_ connection: Connection) throws {
        let peer = connection.peer(of: self).machine
        try closeLink(to: peer)
        simulation.note("\(name) links to \(peer.name)")
        links[peer.index] = PeerLink(connection: connection, heardAt: timeline.now)
        handle(.linkOpened(peer.name))
        if simulation.network[machine, peer].congestion.isPresent {
            handle(.congestionChanged(peer.name, isCongested: true))
        }
    }
}
