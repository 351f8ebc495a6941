import TocsinCluster
import TocsinEventLoop
import TocsinLog
import TocsinMessaging
import TocsinModel
import TocsinReplication

/// Publishes the cluster's own troubles to the operators' topic. Only that topic's owner does, so each is told once.
@CoreActor
final class SelfWatch {
    /// A node must have been down for this long.
    static let downPatience = Duration.seconds(2)
    /// For one that has not been up since this node started, as nodes may start in any order.
    static let startPatience = Duration.seconds(20)

    private let node: ClusterNode
    private let messaging: Messaging
    private let address: (user: String, topic: String)
    private let announcer: Announcer
    private let logger: Logger
    /// When each member counts as down, unless it is seen up before.
    private var deadlines: [NodeName: Duration] = [:]
    private var isLooking = false
    private var failureLog = RepeatFilter()

    init(messaging: Messaging, topic: (user: String, topic: String), logger: Logger) {
        self.messaging = messaging
        self.logger = logger
        node = messaging.records.node
        address = topic
        announcer = Announcer(messaging: messaging, source: "cluster")
    }

    /// Due about once a second.
    func review() {
        let (now, members) = (SystemClock.monotonic, node.replica.roster.names)
        deadlines = Dictionary(
            uniqueKeysWithValues: members.map {
                (
                    $0,
                    node.replica.isUp($0)
                        ? now + .seconds(1) + Self.downPatience : deadlines[$0] ?? now + Self.startPatience
                )
            })
        guard !isLooking else { return }
        isLooking = true
        Task {
            do throws(Problem) {
                try await look()
            } catch {
                if failureLog.admits(error.code) {
                    logger.warning("Cannot publish to --operator-topic", ["cause": error.detail])
                }
            }
            isLooking = false
        }
    }

    private func look() async throws(Problem) {
        let operators = Caller(owner: try messaging.users.find(address.user).id)
        let topic = try await messaging.topics.findOrCreate(address.topic, for: operators).topic.id.scope
        guard node.rank(for: topic) == 0 else { return }
        let faults = await node.faultsOfMembers()
        let down = deadlines.filter { $1 <= SystemClock.monotonic && !node.replica.isUp($0) }.keys
        let findings = ClusterFindings(
            observer: node.name, members: node.replica.roster.names, down: Set(down), faults: faults)
        let boards = node.replica.registers.records(.clusterBoard, in: topic, of: topic.shard)
        for transition in findings.transitions(from: boards.flatMap { Board($0).open }) {
            let name = Base62.digits(from: derivedHash("board", Array(transition.subject.utf8)), count: 12)
            let key = RecordKey(.clusterBoard, topic, name)
            // Another owner may have acted already.
            let record = await node.testimony(on: [key], in: topic.shard).records[key]
            guard Board(record) == Board(boards.first { $0.key == key }) else { continue }
            try await announcer.announce([transition], on: key, after: record)
        }
    }
}
