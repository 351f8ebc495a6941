import TocsinReplication

enum Frame {
    case message([UInt8])
    /// A forwarded request or its answer, which shares the link with replication.
    case call((Node) throws -> Void)
    case end
}

/// A TCP connection between two processes. Each direction delivers in order, and holds frames while it is cut.
final class Connection {
    let nodes: [Node]
    let openedAt: Duration
    fileprivate var queues: [ArraySlice<(frame: Frame, due: Duration)>] = [[], []]

    init(_ first: Node, _ second: Node, at now: Duration) {
        nodes = [first, second]
        openedAt = now
    }

    func peer(of node: Node) -> Node { nodes[0] === node ? nodes[1] : nodes[0] }
}

final class Network {
    /// The way from one machine to another.
    struct Route {
        var cut = FaultState()
        var congestion = FaultState()
    }

    enum DialResult {
        case connected(Connection)
        case refused
        case unanswered
    }

    private static let width = 64

    private(set) var byteCount = 0
    private var routes = [Route](repeating: Route(), count: width * width)
    /// Connections with frames that wait behind a cut.
    private var stalled: [(connection: Connection, side: Int)] = []
    private unowned let simulation: Simulation
    private let timeline: Timeline

    init(_ simulation: Simulation) {
        self.simulation = simulation
        timeline = simulation.timeline
    }

    subscript(from: Machine, to: Machine) -> Route {
        get { routes[from.index * Self.width + to.index] }
        set { routes[from.index * Self.width + to.index] = newValue }
    }

    /// The machines have been connected, with no cut or congestion either way, from `time` until now.
    func isSound(between first: Machine, and second: Machine, since time: Duration) -> Bool {
        guard let connection = first.node?.links[second.index]?.connection, connection.openedAt <= time,
            second.node?.links[first.index]?.connection === connection
        else { return false }
        return [self[first, second], self[second, first]].allSatisfy {
            $0.cut.isAbsent(since: time) && $0.congestion.isAbsent(since: time)
        }
    }

    func dial(from node: Node, to machine: Machine) -> DialResult {
        guard machine.hasPower, !self[node.machine, machine].cut.isPresent, !self[machine, node.machine].cut.isPresent
        else { return .unanswered }
        guard let peer = machine.node else { return .refused }
        return machine.pause.isPresent ? .unanswered : .connected(Connection(node, peer, at: timeline.now))
    }

    func send(_ frame: Frame, from node: Node, on connection: Connection) {
        if case .message(let bytes) = frame {
            byteCount += bytes.count
            simulation.totals.peerMessages += 1
        }
        let side = connection.nodes[0] === node ? 0 : 1
        let isCongested = self[node.machine, connection.nodes[1 - side].machine].congestion.isPresent
        let usual = simulation.scenario.linkMilliseconds
        let delay = timeline.span(
            milliseconds: isCongested ? 100...1500 : 0...(timeline.chance(3) ? usual + 30 : usual))
        let due = max(timeline.now + delay, connection.queues[side].last?.due ?? .zero)
        connection.queues[side].append((frame, due))
        timeline.at(due) { [self] in try deliver(on: connection, from: side) }
    }

    /// Delivers what waited behind cuts that have ended.
    func retransmit() {
        for (connection, side) in stalled {
            timeline.after(timeline.span(milliseconds: 0...300)) { [self] in try deliver(on: connection, from: side) }
        }
        stalled = []
    }

    private func deliver(on connection: Connection, from side: Int) throws {
        let sender = connection.nodes[side]
        let receiver = connection.nodes[1 - side]
        guard !self[sender.machine, receiver.machine].cut.isPresent else {
            if !stalled.contains(where: { $0.connection === connection && $0.side == side }) {
                stalled.append((connection, side))
            }
            return
        }
        while let (frame, due) = connection.queues[side].first, due <= timeline.now {
            connection.queues[side].removeFirst()
            if receiver.isRunning {
                try receiver.run { try $0.frameArrived(frame, on: connection) }
            } else if receiver.machine.hasPower, case .message = frame {
                // A machine that has restarted resets a connection that it does not know.
                send(.end, from: receiver, on: connection)
            }
        }
        if connection.queues[side].isEmpty { connection.queues[side] = [] }
    }
}
