import TocsinCluster
import TocsinCrypto
import TocsinEventLoop
import TocsinMessaging
import TocsinModel
import TocsinReplication

/// Keeps heartbeat checks and takes their pings, at whichever nodes hold them.
@CoreActor
package final class Checks {
    static let perUserLimit = 1000
    static let pingsPerSecond = 100

    private let messaging: Messaging
    private let watchers: Watchers<CheckSettings>
    private var limiter = RateLimiter<RecordKey>(interval: .seconds(1) / pingsPerSecond, burst: 2 * pingsPerSecond)

    init(messaging: Messaging) {
        self.messaging = messaging
        watchers = Watchers(records: messaging.records, kind: .check, noun: "check", limit: Self.perUserLimit)
    }

    package func save(
        _ settings: CheckSettings, named name: String, in topic: TopicID, by user: UserID, copies: CopyCount
    )
        async throws(Problem)
    {
        let schedule = try Schedule(settings)
        guard schedule.due(after: messaging.records.node.time) != nil else {
            throw .invalid("field", "\"cron\" names a day that never comes.")
        }
        try await watchers.save(schedule.settings, named: name, in: topic, by: user, copies: copies) {
            ($0.periodSeconds, $0.cron, $0.timeZone) == ($1.periodSeconds, $1.cron, $1.timeZone)
        }
    }

    /// Its ping URL stops working for good, and an alarm that it has open is resolved.
    package func delete(named name: String, in topic: TopicID, copies: CopyCount) async throws(Problem) {
        try await watchers.delete(named: name, in: topic, dependent: CheckState.pingKinds, copies: copies)
    }

    /// `baseURL` begins the ping URL.
    package func check(named name: String, in topic: TopicID, for caller: Caller, baseURL: String)
        async throws(Problem) -> Check
    {
        let state = try await load(try watchers.key(named: name, in: topic))?.state
        guard let state, let check = try await show(state, to: caller, baseURL: baseURL) else {
            throw watchers.notFound(name)
        }
        return check
    }

    package func all(in topics: [TopicID], for caller: Caller, baseURL: String) async throws(Problem) -> [Check] {
        let found = try await watchers.records(CheckState.kinds, in: topics)
        var checks: [Check] = []
        for key in found.keys where key.kind == .check {
            guard let state = CheckState(key, reading: { found[$0] }) else { continue }
            if let check = try await show(state, to: caller, baseURL: baseURL) { checks.append(check) }
        }
        return checks
    }

    /// Returns once the ping is flushed like any other write.
    package func take(_ ping: Ping, ticket text: String, copies: CopyCount) async throws(Problem) {
        guard let ticket = PingTicket(text, keys: messaging.keys.all(for: PingTicket.keyPurpose)),
            try await take(ping, for: ticket.check, generation: ticket.generation, copies: copies)
        else {
            throw Problem(
                status: 404, code: "check_not_found",
                detail: "No check has this ping URL. One that was deleted and made again has a new URL.")
        }
    }

    /// Just one of the topics must have a check of that name.
    package func take(_ ping: Ping, named name: String, among topics: [TopicID], copies: CopyCount)
        async throws(Problem)
    {
        let keys = try topics.map { topic throws(Problem) in try watchers.key(named: name, in: topic) }
        var found: [Record] = []
        for (shard, keys) in Dictionary(grouping: keys, by: \.scope.shard) {
            found += try await messaging.records.call(LookupCall(keys, in: shard))
        }
        found.removeAll { ($0.decoded() as Watcher<CheckSettings>?)?.settings == nil }
        guard found.count < 2 else {
            throw Problem(
                status: 409, code: "ambiguous_check",
                detail: "Several topics have a check of that name. Give the topic.")
        }
        guard let key = found.first?.key, try await take(ping, for: key, generation: nil, copies: copies) else {
            throw watchers.notFound(name)
        }
    }

    /// False if there is no such check.
    private func take(_ ping: Ping, for key: RecordKey, generation: Int64?, copies: CopyCount) async throws(Problem)
        -> Bool
    {
        guard limiter.take(for: key, at: SystemClock.monotonic) else {
            throw Problem(
                status: 429, code: "rate_limited", detail: "A check takes \(Self.pingsPerSecond) pings a second.")
        }
        let records = messaging.records
        let time = records.node.time
        guard let (state, latest) = try await load(key), state.schedule != nil,
            generation ?? state.watcher.generation == state.watcher.generation
        else { return false }
        var ping = ping
        if ping.durationMilliseconds == nil, ping.signal != .start, let start = state.running, start.run == ping.run {
            ping.durationMilliseconds = time - start.time
        }
        let value = StoredPing(ping, generation: state.watcher.generation, at: time).wireBytes
        let draft = records.draft(key.sibling(ping.signal.kind), value: value, after: latest)
        try await records.write([draft], to: key.scope.shard, copies: copies)
        return true
    }

    private func load(_ key: RecordKey) async throws(Problem) -> (state: CheckState, latest: Record?)? {
        let found = try await messaging.records.call(LookupCall(CheckState.keys(of: key), in: key.scope.shard))
        return CheckState(key) { key in found.first { $0.key == key } }.map { ($0, found.max { $0.stamp < $1.stamp }) }
    }

    private func show(_ state: CheckState, to caller: Caller, baseURL: String) async throws(Problem) -> Check? {
        guard var check = state.check else { return nil }
        let role = messaging.sharing.role(of: caller.user, in: TopicID(state.key.scope))
        guard caller.scope == .full, role ?? .reader >= .publisher else { return check }
        let key = try await messaging.keys.current(for: PingTicket.keyPurpose) { SecureRandom.bytes(32) }
        let ticket = PingTicket(check: state.key, generation: state.watcher.generation)
        check.pingUrl = "\(baseURL)/ping/\(ticket.text(signedWith: key))"
        return check
    }
}
