import Testing
import TocsinStore

@testable import TocsinReplication

@Suite struct HostilePeerTests {
    @Test(arguments: UInt64(1)...20) func noWellFormedMessageTrapsAReplicaOrFailsItsStore(seed: UInt64) throws {
        var samples = Samples(seed: seed)
        let store = try RecordStore(path: ":memory:")
        store.onFailure = { Issue.record($0) }
        var now = Moment.at(0)
        let profile = MemberProfile(address: "", zone: "", replicaCount: 3)
        var replica = Replica(name: "a", profile: profile, contents: try store.contents(), seed: seed, at: now)
        replica.handle(.seedsTried(isAlone: true), at: now)
        for step in 0..<UInt64(400) {
            let peer = samples.name()
            switch samples.random.next() % 20 {
            case 0: replica.handle(samples.pick([.linkClosed(peer), .connectionRefused(peer)]), at: now)
            case 1...3:
                now = Moment(uptime: now.uptime + .milliseconds(200), wallTime: now.wallTime + 200)
                replica.handle(.ticked, at: now)
            case 4:
                let draft = Draft(key: samples.draft().key, stamp: replica.nextStamp(above: samples.stamp(), at: now))
                let assurance = Assurance(copies: 2, awaitsAllReplicas: true)
                let write = Write(partition: samples.partition(), drafts: [draft], assurance: assurance)
                replica.handle(.writeRequested(step, write), at: now)
            default:
                if replica.linkIndex(peer) == nil { replica.handle(.linkOpened(peer), at: now) }
                let message = try #require(try PeerMessage.decode(samples.message().bytes))
                replica.handle(.messageArrived(message, from: peer), at: now)
            }
            try drain(&replica, into: store, at: now)
            _ = (replica.servers(of: samples.partition()), replica.workers(for: .cluster))
            if step % 40 == 0 { _ = replica.status(at: now) }
        }
        _ = Replica(name: "a", profile: profile, contents: try store.contents(), seed: seed + 1, at: now)
    }

    /// Whatever it was told, the replica must come to rest, and say only what a peer can read.
    private func drain(_ replica: inout Replica, into store: RecordStore, at now: Moment) throws {
        for _ in 0..<2000 {
            let actions = replica.takeActions(at: now)
            if actions.isEmpty { return }
            for action in actions {
                if case .store(let request) = action { replica.handle(.storeAnswered(store.perform(request)), at: now) }
                if case .send(let message, _) = action { _ = try PeerMessage.decode(message.bytes) }
            }
        }
        Issue.record("the replica does not come to rest")
    }
}
