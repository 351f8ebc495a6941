import TocsinReplication

/// Names one user's device within a topic's audience.
package struct RecipientID: Hashable, Comparable, Sendable {
    package let rawValue: UInt64

    package init(rawValue: UInt64) { self.rawValue = rawValue }
    package static func < (left: Self, right: Self) -> Bool { left.rawValue < right.rawValue }
}

package struct Recipient: Equatable, Sendable {
    package let id: RecipientID
    /// It is owed the messages stamped after this.
    package let since: Stamp

    /// Recipients of one channel share a provider, and a limit on sends in flight that no other channel can use up.
    /// Channels are numbered from zero.
    package let channel: Int

    /// The same for all of one user's recipients, which have one share of the sends in flight between them.
    let user: UInt64
    /// The same for those of one user's recipients that one server answers for. Nil if the channel has only one server.
    let destination: UInt64?

    /// Without a user, the recipient has a share of its own.
    package init(id: RecipientID, since: Stamp, channel: Int = 0, user: UInt64? = nil, destination: UInt64? = nil) {
        self.destination = destination
        self.user = user ?? id.rawValue
        self.channel = channel
        self.id = id
        self.since = since
    }
}

/// One message for one recipient.
package struct Delivery: Equatable, Sendable {
    package let message: Record
    package let recipient: RecipientID

    let channel: Int
    let user: UInt64
    let destination: UInt64?
    /// Counts this node's tries, from 1.
    package let attempt: Int
    /// False when an urgent message waits behind this one, which must then not be postponed.
    package let mayWait: Bool
    /// Another node, or an earlier process, had begun on it.
    package let isInherited: Bool

    package var topic: Scope { message.key.scope }
}

package enum SendOutcome: Equatable, Sendable {
    case delivered
    /// It needs no push, or the provider will never take it, so it is not tried again.
    case abandoned
    /// The provider answered, and wants it later: after the given time, if it named one.
    case deferred(retryAfter: Duration?)
    /// No answer came. Another node may have more luck.
    case unreachable
    /// The device may yet get it without a push. It is offered again after this long, or when a receipt comes.
    case postponed(Duration)
}

/// What the rules need to know of a message.
package struct MessageTraits: Equatable, Sendable {
    /// Messages with the same value reach each recipient one at a time, in order.
    let orderingKey: String?
    let isUrgent: Bool

    package init(orderingKey: String?, isUrgent: Bool = false) {
        self.orderingKey = orderingKey
        self.isUrgent = isUrgent
    }
}

package enum DispatchEvent: Equatable, Sendable {
    /// Due every `ReplicaLimits.tickInterval`.
    case ticked
    case noticed(Notice)
    /// Everyone who is to be pushed a topic that this node holds. With nobody, the topic is forgotten.
    case audienceChanged(topic: Scope, [Recipient])
    /// Nil when the read failed.
    case lastEntriesLoaded(topic: Scope, Heads?)
    case pageLoaded(topic: Scope, ChangePage?)
    case sendFinished(Delivery, SendOutcome)
    case receiptArrived(from: RecipientID)
    case progressSaved(topic: Scope, succeeded: Bool)
    /// Until the next such event, no entry from this time on is too old to push, whatever the time is by then.
    case horizonMoved(to: UnixMilliseconds)
    /// Start no more sends. `Dispatcher.isQuiet` tells when the topics can be left to others.
    case stopRequested
}

/// Each action but `tell` is answered by exactly one event.
package enum DispatchAction: Equatable, Sendable {
    case loadLastEntries(topic: Scope)
    case loadPage(ChangeQuery)
    /// To be finished within `DispatchLimits.sendTimeout`.
    case send(Delivery)
    /// To be written like any record, waiting for all live replicas. A node that has ceased to be a replica must pass it
    /// to one that is, or its last pushes are repeated.
    case saveProgress(RecordKey, value: [UInt8])
    /// To be sent at once on the link to that peer, if there is one.
    case tell(NodeName, PeerMessage)
}

package enum DispatchLimits {
    package static let sendTimeout = Duration.seconds(30)
    /// A message is tried for this long. Outages do not count: see `DispatchEvent.horizonMoved`.
    package static let messageAge = Duration.seconds(86400)
    /// For each rank, how long a standby watches pending work stand still before it takes over.
    package static let standbyPatience = Duration.seconds(10)
    /// How long a new owner lets a peer that runs 1.0.0, and so sends no closing record, save what it has sent.
    static let oldPeerPatience = Duration.milliseconds(500)
    /// How often a claim is sent while it has no answer, since a link that closes takes both with it.
    static let claimRetryDelay = Duration.seconds(1)
    /// How long a stopping node waits for its peers to confirm its closing records.
    static let farewellPatience = Duration.seconds(2)
    /// For each topic, the most pushed messages whose rewritten twins are recognized. Further ones are pushed again.
    static let rememberedOriginals = 4096
    /// The most workers that are taken from one closing record.
    static let namedWorkers = 64
    /// How long the messages behind a damaged one wait for its repair, so that they keep their order. They wait longer
    /// only while `Replica.expectsRepair`, which takes a slow disk.
    package static let repairPatience = Duration.seconds(3)
    /// How often damaged messages are looked for again when no repair has been announced.
    static let damageReviewInterval = Duration.seconds(15)

    /// Sends in flight on one node, for each channel. The rest wait their turn.
    package static let sendsInFlight = 512
    package static let sendsInFlightPerRecipient = 8
    /// One user's share of a channel's sends in flight. Further ones start only while over half of the node's room, and
    /// of the topic's, is free.
    package static let sendsPerUser = 8
    /// For each topic, the sends that are in flight, or delivered and not yet on record: what a crash can repeat.
    package static let unrecordedSends = 256
    /// A channel may have this many of a topic's whatever the others have, so that a slow provider stops no other.
    package static let unrecordedSendsPerChannel = 64
    /// How long sends wait for a progress record to be saved. After that, or a failure, only those in flight count.
    package static let savePatience = Duration.seconds(5)
    /// A tick looks at this many of a topic's recipients, so the timers of a larger audience are coarser.
    package static let recipientsPerTick = 1000
    /// Messages being sent or retried for one recipient. Later ones wait in the log.
    package static let openMessagesPerRecipient = 64
    /// Open and postponed messages together. The limit is high, so that postponed ones do not hold up an urgent one.
    static let heldMessagesPerRecipient = 1024

    static let firstRetryDelay = Duration.seconds(1)
    static let longestRetryDelay = Duration.seconds(60)
    static let longestRequestedDelay = Duration.seconds(3600)
    /// The least time between two progress records of a topic, unless sends would have to wait for the second.
    ///
    /// It grows with the topics that have work, so that a storm over many costs a node few more records than one over few.
    static func progressInterval(busyTopicCount: Int) -> Duration {
        .milliseconds(min(max(4 * busyTopicCount, 50), 500))
    }
    /// How long after a whole progress record short ones may stand in for the next.
    static let wholeProgressInterval = Duration.seconds(1)
    /// How long work may go on before the standbys are told that it does.
    static let claimRenewalInterval = Duration.seconds(3)
    /// The pause after a failed read or write.
    static let storeRetryDelay = Duration.milliseconds(500)
}

/// The present, by a node's monotonic clock and by the cluster's.
struct DispatchTime {
    let uptime: Duration
    let time: UnixMilliseconds
    /// The stamp of the oldest message that is still worth a push. Like an expiry, no one wrong clock can move it.
    let oldestStamp: Stamp

    init(of replica: borrowing Replica, at moment: Moment, horizon: UnixMilliseconds) {
        uptime = moment.uptime
        time = replica.time(at: moment)
        oldestStamp = Stamp(time: min(replica.expiryTime(at: moment) - DispatchLimits.messageAge.milliseconds, horizon))
    }
}
