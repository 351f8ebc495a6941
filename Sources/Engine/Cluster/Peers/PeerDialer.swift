import TocsinEventLoop
import TocsinLog
import TocsinReplication

/// Keeps dialling the addresses to join, and every member that has no link.
@CoreActor
final class PeerDialer {
    static let connectTimeout = Duration.seconds(2)
    nonisolated static let firstRetryDelay = Duration.milliseconds(25)
    static let longestRetryDelay = Duration.seconds(1)
    /// How often a name to join is looked up again once all its addresses are linked.
    static let lookupInterval = Duration.seconds(5)
    /// The most addresses that are dialled for one name.
    static let addressLimit = 64

    private struct Target: Hashable {
        let address: HostPort
        /// Nil for an address to join, where any node will do.
        let member: NodeName?
    }

    private enum Outcome: Equatable {
        case met(NodeName)
        case refused
        case failed
        /// The name has addresses of both IP versions, and its nodes listen only on the other one.
        case otherVersion

        var node: NodeName? { if case .met(let node) = self { node } else { nil } }
    }

    private struct Schedule {
        var isDialling = false
        var dueAt = Duration.zero
        var delay = PeerDialer.firstRetryDelay
    }

    var onRefusal: (NodeName) -> Void = { _ in }
    /// Called when each address to join has been tried, and again when the outcome changes. `answered` has the nodes at
    /// those addresses, and is nil unless every one has answered.
    var onSeedsTried: (_ isAlone: Bool, _ answered: [NodeName]?) -> Void = { _, _ in }

    private let name: NodeName
    private let links: PeerLinks
    private let logger: Logger
    private let seeds: Set<HostPort>
    private var schedules: [Target: Schedule] = [:]
    /// Who last answered at each numeric address.
    private var nodesByAddress: [HostPort: NodeName] = [:]
    private var triedSeeds: [HostPort: [Outcome]] = [:]
    private var reported: (isAlone: Bool, answered: [NodeName]?)?
    private var isStopped = false
    private var lookupLog = RepeatFilter()

    init(name: NodeName, seeds: [HostPort], links: PeerLinks, logger: Logger) {
        self.name = name
        self.seeds = Set(seeds)
        self.links = links
        self.logger = logger
    }

    func setMembers(_ members: [NodeName: HostPort]) {
        let targets = seeds.map { Target(address: $0, member: nil) } + members.map { Target(address: $1, member: $0) }
        schedules = Dictionary(uniqueKeysWithValues: targets.map { ($0, schedules[$0] ?? Schedule()) })
        reportSeeds()
        dialWhatIsDue()
    }

    /// Dials at once: if the process has died, the refusal says so long before its silence would.
    func linkClosed(to peer: NodeName) {
        nodesByAddress = nodesByAddress.filter { $0.value != peer }
        for (target, schedule) in schedules where target.member == peer && schedule.delay == Self.firstRetryDelay {
            schedules[target]?.dueAt = .zero
        }
        dialWhatIsDue()
    }

    func dialWhatIsDue() {
        let now = SystemClock.monotonic
        for (target, schedule) in schedules where !isStopped && !schedule.isDialling && now >= schedule.dueAt {
            if let member = target.member, links.isLinked(member) {
                schedules[target]?.delay = Self.firstRetryDelay
                continue
            }
            schedules[target]?.isDialling = true
            Task { finished(target, with: await dial(target.address)) }
        }
    }

    func stop() { isStopped = true }

    /// A second connection could take the place of a link that the member made, and fail the calls on it.
    private func linkedMember(at address: HostPort) -> NodeName? {
        schedules.keys.lazy.filter { $0.address == address }.compactMap(\.member).first(where: links.isLinked)
    }

    private func dial(_ address: HostPort) async -> [Outcome] {
        if let member = linkedMember(at: address) { return [.met(member)] }
        do {
            let numeric = try await CoreActor.loop.resolve(address).prefix(Self.addressLimit)
            var outcomes: [Outcome] = []
            for attempt in numeric.map({ address in Task { await dial(numeric: address) } }) {
                outcomes.append(await attempt.value)
            }
            let isVersion6 = numeric.map { $0.host.contains(":") }
            let versionsInUse = Set(zip(isVersion6, outcomes).filter { $1.node != nil }.map(\.0))
            return zip(isVersion6, outcomes).map { versionsInUse == [!$0] ? .otherVersion : $1 }
        } catch {
            if lookupLog.admits(address.host) { logger.warning("Cannot look up a peer", ["cause": error]) }
            return [.failed]
        }
    }

    private func dial(numeric address: HostPort) async -> Outcome {
        if let member = linkedMember(at: address) { return .met(member) }
        if let node = nodesByAddress[address], node == name || links.isLinked(node) { return .met(node) }
        let outcome: Outcome = await withCheckedContinuation { continuation in
            TCPConnection.connect(to: address, loop: CoreActor.loop, timeout: Self.connectTimeout) { result in
                switch result {
                case .success(let socket) where self.isStopped:
                    socket.close()
                    continuation.resume(returning: .failed)
                case .success(let socket):
                    self.links.adopt(socket, isOutgoing: true) {
                        continuation.resume(returning: $0.map(Outcome.met) ?? .failed)
                    }
                case .failure(let error):
                    continuation.resume(returning: error.isConnectionRefused ? .refused : .failed)
                }
            }
        }
        if case .met(let node) = outcome { nodesByAddress[address] = node }
        return outcome
    }

    private func finished(_ target: Target, with outcomes: [Outcome]) {
        guard var schedule = schedules[target], !isStopped else { return }
        let didAllAnswer = !outcomes.contains { $0 == .refused || $0 == .failed }
        let isLinked = target.member.map(links.isLinked) ?? didAllAnswer
        let restingDelay = target.member == nil ? Self.lookupInterval : .zero
        schedule.isDialling = false
        schedule.dueAt = SystemClock.monotonic + (isLinked ? restingDelay : schedule.delay)
        schedule.delay = isLinked ? Self.firstRetryDelay : min(schedule.delay * 2, Self.longestRetryDelay)
        schedules[target] = schedule
        if let member = target.member {
            if !isLinked, outcomes.allSatisfy({ $0 == .refused }) { onRefusal(member) }
        } else {
            triedSeeds[target.address] = outcomes
            reportSeeds()
        }
    }

    private func reportSeeds() {
        guard triedSeeds.count == seeds.count else { return }
        let outcomes = triedSeeds.values.flatMap(\.self)
        let hasEveryAnswer = !outcomes.contains { $0 == .refused || $0 == .failed }
        let answered = hasEveryAnswer ? Set(outcomes.compactMap(\.node)).sorted() : nil
        // A name such as localhost may have a second address, on which nothing listens.
        let isAlone = triedSeeds.allSatisfy { seed, outcomes in
            outcomes.contains(.met(name))
                && outcomes.allSatisfy { $0 == .met(name) || ($0.node == nil && $0 != .failed && seed.isLoopback) }
        }
        if let reported, reported.isAlone == isAlone, reported.answered == answered { return }
        reported = (isAlone, answered)
        onSeedsTried(isAlone, answered)
    }
}
