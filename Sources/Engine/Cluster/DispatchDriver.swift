import TocsinDispatch
import TocsinEventLoop
import TocsinReplication
import TocsinStore

/// Runs a `Dispatcher` on a node: feeds it the node's records, does its reads and writes, and hands its sends on.
@CoreActor
package final class DispatchDriver {
    package typealias Sender = @CoreActor (Delivery) async -> SendOutcome

    /// Writes of one progress record while a standby lags. Their waits together outlast `DispatchLimits.savePatience`.
    static let saveAttemptLimit = 3

    private let node: ClusterNode
    private let send: Sender
    private var dispatcher: Dispatcher
    private var ticker: Ticker?
    private var isTurnScheduled = false

    package init(node: ClusterNode, dispatcher: Dispatcher, send: @escaping Sender) {
        self.node = node
        self.dispatcher = dispatcher
        self.send = send
    }

    package var backlog: Int { dispatcher.backlog }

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
                CoreActor.spawn { self.handle(await self.carryOut(action)) }
            }
        }
    }

    private func carryOut(_ action: DispatchAction) async -> DispatchEvent {
        switch action {
        case .loadLastEntries(let topic):
            return .lastEntriesLoaded(topic: topic, try? await node.read(topic.shard) { try $0.lastEntries(of: topic) })
        case .loadPage(let query):
            return .pageLoaded(topic: query.scope, try? await ChangesCall(query).run(on: node))
        case .send(let delivery):
            return .sendFinished(delivery, await send(delivery))
        case .saveProgress(let key, let value):
            return .progressSaved(topic: key.scope, succeeded: await save(value, as: key))
        }
    }

    /// The dispatcher sends more once this returns, so it waits for every node that could take over to have the record.
    private func save(_ progress: [UInt8], as key: RecordKey) async -> Bool {
        var workerCount: Int { max(1, node.workers(for: key.scope).count) }
        for _ in 0..<Self.saveAttemptLimit {
            let write = WriteCall(
                [Draft(key: key, stamp: node.nextStamp(), value: progress)], to: key.scope.shard,
                assurance: Assurance(copies: workerCount, awaitsAllReplicas: true))
            let start = node.clock.uptime
            guard let receipt = try? await node.call(write) else { return false }
            // A write does not wait for a standby to which this node has no link, and neither would the next.
            let hasWaited = node.clock.uptime - start >= ReplicaLimits.spreadWait
            guard receipt.copies < workerCount, hasWaited else { break }
        }
        return true
    }
}
