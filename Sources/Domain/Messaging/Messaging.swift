import TocsinCluster
import TocsinEventLoop
import TocsinLog
import TocsinReplication

/// Accounts, topics, messages, devices and the sync feed of one node, in terms of the cluster's records.
@CoreActor
package final class Messaging {
    package struct Settings: Sendable {
        package var operatorToken: String
        /// Publishes per second for each credential. Zero is no limit.
        package var publishRate: Int

        package init(operatorToken: String, publishRate: Int) {
            self.operatorToken = operatorToken
            self.publishRate = publishRate
        }
    }

    package let records: Records
    package let users: Users
    package let tokens: Tokens
    package let authenticator: Authenticator
    package let devices: Devices
    package let sharing: Sharing
    package let topics: Topics
    package let publisher: Publisher
    package let history: History
    package let marks: Marks
    package let feed: Feed
    package let audiences: Audiences
    package let members: Members
    package let keys: ClusterKeys
    package let quietTimes: QuietTimes
    package let presence: Presence
    package let trails: Trails
    package let unreadCounts: UnreadCounts
    package let delays: Delays
    package let timers: Timers

    /// The node knows its cluster, and the cluster knows the node's operator token.
    package private(set) var isReady = false

    private let node: ClusterNode

    /// The disk has kept the node from learning of changes to the directory, which may be revocations.
    package var isDirectoryStale: Bool { node.replica.storeFailure != nil && node.replica.lags(in: .directory) }

    package init(node: ClusterNode, settings: Settings, logger: Logger) {
        self.node = node
        records = Records(node: node)
        let hasher = PasswordHasher()
        users = Users(records: records, hasher: hasher)
        sharing = Sharing(records: records, users: users)
        let views = FeedViews(sharing: sharing)
        topics = Topics(records: records, users: users, sharing: sharing)
        tokens = Tokens(records: records, users: users, topics: topics)
        authenticator = Authenticator(
            records: records, users: users, tokens: tokens, hasher: hasher, operatorToken: settings.operatorToken)
        devices = Devices(records: records, users: users, tokens: tokens)
        delays = Delays(records: records)
        timers = Timers(records: records, delays: delays)
        publisher = Publisher(records: records, delays: delays, rate: settings.publishRate)
        history = History(records: records)
        marks = Marks(records: records, history: history)
        feed = Feed(records: records, views: views)
        audiences = Audiences(records: records, devices: devices, sharing: sharing)
        members = Members(records: records)
        keys = ClusterKeys(records: records)
        quietTimes = QuietTimes(records: records)
        presence = Presence(records: records, views: views)
        trails = Trails(records: records, audiences: audiences, presence: presence)
        unreadCounts = UnreadCounts(records: records, sharing: sharing)
        node.observe { notice in
            self.topics.noticed(notice)
            if case .recordsCommitted(let batch) = notice { self.committed(batch) }
            guard notice == .becameReady else { return }
            Task {
                await self.authenticator.shareOperatorToken(logger: logger)
                self.isReady = true
            }
        }
    }

    private func committed(_ batch: CommittedBatch) {
        guard batch.partition == .directory else {
            audiences.shardChanged(by: batch.records)
            timers.shardChanged(by: batch.records)
            return unreadCounts.shardChanged(by: batch.records)
        }
        for record in batch.records.map(\.record) {
            tokens.directoryChanged(by: record)
            authenticator.directoryChanged(by: record)
            let shares = sharing.directoryChanged(by: record)
            for user in shares.users { feed.standingChanged(of: user) }
            audiences.directoryChanged(devicesOf: devices.directoryChanged(by: record), membersOf: shares.topics)
        }
    }
}
