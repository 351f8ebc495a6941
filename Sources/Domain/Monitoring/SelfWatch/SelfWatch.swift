import TocsinAccounts
import TocsinCluster
import TocsinEventLoop
import TocsinLog
import TocsinModel
import TocsinPaging
import TocsinRecords
import TocsinReplication
import TocsinTopics

/// Publishes the cluster's own troubles to the operators' topic. Only that topic's owner does, so each is told once.
@CoreActor
package final class SelfWatch {
    static let interval = Duration.seconds(1)
    /// A node must have been down for this long.
    static let downPatience = Duration.seconds(2)
    /// For one that has not been up since this node started, as nodes may start in any order.
    static let startPatience = Duration.seconds(20)

    private let address: (user: String, topic: String)
    private let node: ClusterNode
    private let records: Records

    private let topics: Topics
    private let announcer: Announcer
    private let stallGuard: StallGuard
    private let logger: Logger
    /// When each member counts as down, unless it is seen up before.
    private var deadlines: [NodeName: Duration] = [:]
    private var ticker: Ticker?
    private var isLooking = false
    private var failureLog = RepeatFilter()

    package init(
        topic: (user: String, topic: String), node: ClusterNode, records: Records, topics: Topics,
        held: HeldTopics, publisher: Publisher, stallGuard: StallGuard, logger: Logger
    ) {
        address = topic
        self.node = node
        self.records = records

        self.topics = topics
        self.stallGuard = stallGuard
        self.logger = logger
        announcer = Announcer(held: held, publisher: publisher, source: "cluster")
    }

    package func start() { ticker = records.every(Self.interval, review) }
    package func stop() { ticker?.stop() }

    private func review() {
        guard records.isReady, stallGuard.allowsAlarms() else { return }
        let now = records.uptime
        let earlier = deadlines
        deadlines = [:]
        for member in records.members {
            deadlines[member] =
                node.isUp(member)
                ? now + Self.interval + Self.downPatience : earlier[member] ?? now + Self.startPatience
        }
        guard !isLooking else { return }
        isLooking = true
        CoreActor.spawn { [self] in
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
        let operators = try topics.owner(named: address.user)
        let topic = try await topics.findOrCreate(address.topic, for: operators, toDo: .publish).topic.id
        guard records.rank(for: topic) == 0 else { return }
        let faults = await node.faultsOfMembers()
        let down = deadlines.filter { $1 <= records.uptime && !node.isUp($0) }.keys
        let findings = ClusterFindings(
            observer: node.name, members: records.members, down: Set(down), faults: faults, operatorTopic: topic)
        let boards = records.rows(Kinds.clusterBoard, of: topic)
        for transition in findings.transitions(from: boards.flatMap(\.value.open)) {
            let name = Base62.digits(from: derivedHash("board", Array(transition.subject.utf8)), count: 12)
            let key = Kinds.clusterBoard.key(topic, name)
            // Another owner may have acted already.
            let found = await records.quorumRead([key.address], of: topic).found
            guard found[key]?.value ?? Board() == boards.first(where: { $0.name == name })?.value ?? Board() else {
                continue
            }
            try await announcer.announce([transition], on: key, as: found)
        }
    }
}
