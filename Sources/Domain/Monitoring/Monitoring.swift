import TocsinCluster
import TocsinEventLoop
import TocsinHTTP
import TocsinLog
import TocsinMessaging
import TocsinReplication
import TocsinSettings

/// One node's heartbeat checks, metrics and rules, and its watch over the cluster itself.
@CoreActor
package final class Monitoring {
    /// A longer gap between two ticks means that the node was stalled.
    static let stallThreshold = Duration.milliseconds(600)
    /// After a stall or a peer's death, pings are still in sockets or being tried at the next replica.
    static let stallRespite = Duration.seconds(1)
    static let failoverRespite = Duration.milliseconds(300)
    /// Respites that follow each other cannot put off an alarm for longer.
    static let longestRespite = Duration.seconds(10)

    package let checks: Checks
    package let rules: Rules
    package let intake: Intake
    package let series: SeriesReader
    package let telemetry: Telemetry

    let node: ClusterNode
    let messaging: Messaging
    let symptoms: Symptoms
    let forwarder: Forwarder?
    private let checkRunner: CheckRunner
    private let ruleRunner: RuleRunner
    private let selfWatch: SelfWatch?
    private let outsideMonitor: OutsideMonitor?
    private let timer = LoopTimer(loop: CoreActor.loop)
    private var tickCount = 0
    private var tickedAt = SystemClock.monotonic
    private var judgedAt = SystemClock.monotonic
    private var respiteEnd = Duration.zero

    package init(messaging: Messaging, settings: ServerSettings, logger: Logger) throws {
        let (records, own) = (messaging.records, settings.monitoring)
        let registry = SeriesRegistry(records: records)
        let client = try HTTPClient(loop: CoreActor.loop, caFile: settings.caFile)
        self.messaging = messaging
        node = records.node
        symptoms = Symptoms(node: node, minFreeMegabytes: own.minFreeMegabytes)
        telemetry = Telemetry(symptoms: symptoms)
        forwarder = own.influxURL.map { Forwarder(url: $0, token: own.influxToken, client: client, logger: logger) }
        intake = Intake(records: records, registry: registry, symptoms: symptoms, forwarder: forwarder)
        series = SeriesReader(records: records, registry: registry)
        (checks, checkRunner) = (Checks(messaging: messaging), CheckRunner(messaging: messaging))
        (rules, ruleRunner) = (Rules(messaging: messaging), RuleRunner(messaging: messaging, reader: series))
        selfWatch = own.operatorTopic.map { SelfWatch(messaging: messaging, topic: $0, logger: logger) }
        outsideMonitor = own.heartbeatURL.map { OutsideMonitor(url: $0, client: client, logger: logger) }
        node.counters = { [telemetry] in telemetry.counters(publishedCount: messaging.publisher.publishedCount) }
        node.observe { self.noticed($0) }
        timer.start(after: .zero, repeating: ReplicaLimits.tickInterval) { self.tick() }
    }

    /// Call it as the node stops taking requests, since pings that it turns away are no silence.
    package func stopWatching() { timer.close() }

    package func finishForwarding(within grace: Duration) async { await forwarder?.drain(within: grace) }

    private func noticed(_ notice: Notice) {
        switch notice {
        case .recordsCommitted(let batch):
            for stored in batch.records where stored.record.key.kind.keeping == .resident {
                checkRunner.changed(stored.record.key)
                ruleRunner.changed(stored.record.key)
            }
        case .livenessChanged(_, isUp: false):
            respiteEnd = max(respiteEnd, SystemClock.monotonic + Self.failoverRespite)
        default:
            break
        }
    }

    private func tick() {
        let now = SystemClock.monotonic
        if now - tickedAt > Self.stallThreshold {
            respiteEnd = now + Self.stallRespite
            judgedAt += now - tickedAt - Self.stallThreshold
        }
        tickedAt = now
        tickCount += 1
        if tickCount.isMultiple(of: 10) { symptoms.review() }
        guard messaging.isReady else { return }
        if node.replica.storeFailure == nil { outsideMonitor?.beatIfDue() }
        guard now >= respiteEnd || now - judgedAt > Self.longestRespite else { return }
        judgedAt = now
        checkRunner.rota.tick()
        ruleRunner.rota.tick()
        if tickCount.isMultiple(of: 10) { selfWatch?.review() }
    }
}
