/// The cluster as one node sees it.
public struct ClusterStatus: Codable, Equatable, Sendable {
    public struct Node: Codable, Equatable, Sendable {
        public var name: String
        public var up: Bool
        /// Where its peers reach it.
        public var address = ""
        public var zone = ""
        /// Whether it gave the figures below. Otherwise they are 0.
        public var answered = false
        /// Its release, such as `1.0.0`.
        public var version = ""
        /// Partitions that it has records of.
        public var partitions = 0
        public var messages = 0
        /// Partitions that it is copying.
        public var incoming = 0
        /// Partitions that it has yet to hand over.
        public var outgoing = 0
        /// Writes that its peers have and it lacks.
        public var lag: Int64 = 0
        /// Its clock less the members' median.
        public var clockOffsetMilliseconds: Int64 = 0
        /// False while its disk refuses writes.
        public var writable = false
        /// Messages that clients have published at it since it started.
        public var published = 0
        /// Its attempts to push since it started, by outcome.
        public var pushes: [String: Int] = [:]

        public init(name: String, up: Bool) {
            self.name = name
            self.up = up
        }
    }

    public struct Partition: Codable, Equatable, Sendable {
        public var number: Int
        /// The nodes that should have it.
        public var replicas: [String]
        /// The nodes that answered, and have all of it.
        public var whole: [String]

        public init(number: Int, replicas: [String], whole: [String]) {
            self.number = number
            self.replicas = replicas
            self.whole = whole
        }
    }

    /// The members. Removed nodes are not among them.
    public var nodes: [Node]
    /// Removed nodes that are still handing over what they hold.
    public var leaving: [Node]
    /// Every partition is whole on all its replicas, and on no other node.
    public var settled: Bool
    /// Nil unless they were asked for.
    public var partitions: [Partition]?

    public init(nodes: [Node], leaving: [Node] = [], settled: Bool) {
        self.nodes = nodes
        self.leaving = leaving
        self.settled = settled
    }
}

/// Where a topic lives.
public struct TopicPlacement: Codable, Equatable, Sendable {
    /// In the order in which they take over its pushes.
    public var replicas: [String]
    /// Nil while no replica is up.
    public var dispatchOwner: String?

    public init(replicas: [String], dispatchOwner: String?) {
        self.replicas = replicas
        self.dispatchOwner = dispatchOwner
    }
}
