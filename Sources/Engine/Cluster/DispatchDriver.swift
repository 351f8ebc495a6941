import TocsinDispatch
import TocsinEventLoop
import TocsinReplication
import TocsinStore

/// Runs a `Dispatcher` on a node: feeds it the node's records, does its reads and writes, and hands its sends on.
@CoreActor
package final class DispatchDriver {
    package typealias Sender = @CoreActor (Delivery) async -> SendOutcome
    /// Hands over the records that tell of a topic's latest sends. They are stored together with its progress, so a
    /// crash that loses them also repeats the sends.
    package typealias Notes = @CoreActor (Scope) -> [Draft]

    private let node: ClusterNode
    private let send: Sender
    private let takeNotes: Notes
    private var dispatcher: Dispatcher
    private var ticker: Ticker?
    private var isTurnScheduled = false

    package init(node: ClusterNode, dispatcher: Dispatcher, send: @escaping Sender, takeNotes: @escaping Notes) {
        self.takeNotes = takeNotes
        self.node = node
        self.dispatcher = dispatcher
        self.send = send
    }

    package var backlog: Int { dispatcher.backlog }

    /// See `Dispatcher.isSettled`.
    package func isSettled(_ topic: Scope) -> Bool { dispatcher.isSettled(topic) }

    package func start() {
        node.observe { self.handle(.noticed($0)) }
        ticker = node.clock.every(ReplicaLimits.tickInterval) { self.handle(.ticked) }
    }

    /// Finishes the sends in flight and records them at the other replicas, so that the next owner repeats none.
    package func stop(grace: Duration) async {
        handle(.stopRequested)
        let deadline = node.clock.uptime + grace
        while !dispatcher.isQuiet, node.clock.uptime < deadline { await node.clock.sleep(for: .milliseconds(10)) }
        ticker?.stop()
    }

    package func handle(_ event: DispatchEvent) {
        dispatcher.handle(event, replica: node.replica, at: node.now)
        guard !isTurnScheduled else { return }
        isTurnScheduled = true
        CoreActor.loop.atEndOfTurn {
            self.isTurnScheduled = false
            for action in self.dispatcher.takeActions(replica: self.node.replica, at: self.node.now) {
                self.carryOut(action)
            }
        }
    }

    private func carryOut(_ action: DispatchAction) {
        switch action {
        case .loadLastEntries(let topic):
            CoreActor.spawn { [self] in
                let heads = try? await node.read(topic.shard) { try $0.lastEntries(of: topic) }
                handle(.lastEntriesLoaded(topic: topic, heads))
            }
        case .loadPage(let query):
            CoreActor.spawn { [self] in
                handle(.pageLoaded(topic: query.scope, try? await ChangesCall(query).run(on: node)))
            }
        case .send(let delivery):
            CoreActor.spawn { [self] in handle(.sendFinished(delivery, await send(delivery))) }
        case .saveProgress(let key, let value):
            CoreActor.spawn { [self] in handle(.progressSaved(topic: key.scope, succeeded: await save(value, as: key)))
            }
        case .tell(let peer, let message):
            node.network?.link(to: peer)?.send(.message(message))
        }
    }

    private func save(_ progress: [UInt8], as key: RecordKey) async -> Bool {
        var save = ProgressSave(of: key.scope)
        while true {
            let assurance = save.startAttempt(replica: node.replica, at: node.clock.uptime)
            let drafts = takeNotes(key.scope) + [Draft(key: key, stamp: node.nextStamp(), value: progress)]
            guard let receipt = try? await node.call(WriteCall(drafts, to: key.scope.shard, assurance: assurance))
            else { return false }
            guard save.needsAnotherAttempt(after: receipt, replica: node.replica, at: node.clock.uptime) else {
                return true
            }
        }
    }
}
