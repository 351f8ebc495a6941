package enum ReplicaLimits {
    package static let tickInterval = Duration.milliseconds(100)
    /// The longest that a write waits for the copies that it asked for.
    package static let copyWait = Duration.seconds(2)
    /// The longest that a write waits for further replicas once it has those copies.
    package static let spreadWait = Duration.milliseconds(500)
    /// How long a write waits for a replica that is up before its second copy is sent to other nodes.
    static let spareDelay = Duration.seconds(1)
    static let spareCopiesPerPage = 256
    /// How long the record that erases a spare copy is kept. A node that was away for longer has it erased again.
    static let erasedSpareLife = Duration.seconds(86400)
    /// After this long, a stretch that is being handed over is read and offered again.
    static let offerTimeout = Duration.seconds(5)
    /// How long a starting node waits for members that neither answer nor refuse.
    package static let introductionWait = Duration.seconds(3)
    /// For this long after its removal, a node that is out of reach is thought to be still at work.
    package static let leavingTime = Duration.seconds(300)
    /// The time that the peers in reach have to supply a damaged record before pushes go ahead without it.
    static let inquiryPatience = Duration.seconds(2)
    /// A peer that lacked a damaged record is asked again after this long, however slow this node's own store is.
    static let inquiryInterval = Duration.milliseconds(1500)

    /// With this much waiting for the disk, clients' writes are refused as overload.
    package static let writeBacklogBytes = 16 << 20
    /// With this much waiting for the disk, peers' records are left to be fetched later.
    static let peerBacklogBytes = 8 << 20

    /// An answer to a fetch stops at the first record that takes it past this size.
    package static let fetchBytes = 256 << 10
    package static let fetchLanes = 64
    /// After this long without an answer, the same lanes may be fetched from another peer too.
    static let fetchTimeout = Duration.seconds(1)
    /// Records that a peer reports are probably on their way from their writer, so they are not fetched for this long.
    static let fetchDelay = Duration.milliseconds(20)
    /// The rate at which a new replica copies partitions from one peer.
    static let transferBytesPerSecond = 16 << 20

    /// How many peers get the whole table of pulses with each heartbeat.
    static let gossipFanOut = 2
    static let tidyInterval = Duration.seconds(1)
    static let probeInterval = Duration.seconds(1)
    static let enrolmentInterval = Duration.seconds(10)

    static let firstAuditDelay = Duration.seconds(5)
    static let auditPause = Duration.seconds(600)
    /// The least time between two steps of an audit while the node has writes to commit.
    static let busyAuditPause = Duration.milliseconds(500)
    static let auditBytesPerSecond = 2 << 20
}
