import Testing
import TocsinModel
import TocsinRecords
import TocsinReplication

@testable import TocsinPaging

/// The events of one key give one state, in whatever order and however often they come.
struct FoldOrderTests {
    /// Takes in events as a node does: one by one, and anew from all of them when its history asks for that.
    private struct Replica {
        private(set) var history = KeyHistory()
        private(set) var events: [IncidentEvent] = []

        mutating func receive(_ event: IncidentEvent) {
            events.append(event)
            if !history.add(event) { history = KeyHistory(events) }
        }

        mutating func make(_ draft: IncidentEvent) -> IncidentEvent {
            let event = history.append(draft).event
            events.append(event)
            if case .clockCorrected = event.action { history = KeyHistory(events) }
            return event
        }
    }

    /// Three replicas that make events, and now and then hear some of another's.
    private struct Story {
        static let count = 3

        var random: SeededGenerator
        private(set) var replicas = Array(repeating: Replica(), count: count)
        /// What each replica has made, in order.
        private(set) var chains = Array(repeating: [IncidentEvent](), count: count)
        /// How much of each chain each replica has heard.
        private var heard = Array(repeating: Array(repeating: 0, count: count), count: count)
        private var time: UnixMilliseconds = 1_800_000_000_000

        init(seed: UInt64) {
            random = SeededGenerator(seed: seed)
            let syncsInTen = Int.random(in: 1...7, using: &random)
            for _ in 0..<40 {
                let index = pick(0..<Self.count)
                time += Int64(pick([0, 1, 500, 20_000]))
                if pick(0..<10) < syncsInTen {
                    let source = pick(0..<Self.count)
                    sync(index, from: source, upTo: pick(heard[index][source]...chains[source].count))
                } else {
                    act(at: index)
                }
            }
        }

        mutating func pick<Items: RandomAccessCollection>(_ items: Items) -> Items.Element {
            items[items.index(items.startIndex, offsetBy: Int.random(in: 0..<items.count, using: &random))]
        }

        mutating func sync(_ index: Int, from source: Int, upTo end: Int) {
            for event in chains[source][heard[index][source]..<end] { replicas[index].receive(event) }
            heard[index][source] = end
        }

        private mutating func act(at index: Int) {
            var draft = IncidentEvent()
            draft.dot = Dot(Origin(rawValue: Int64(index + 1)), Int64(chains[index].count + 1))
            draft.at = time + (pick(0..<15) == 0 ? 3_600_000 : Int64(index) * 300)
            draft.generation = replicas[index].history.state.lastGeneration
            draft.id = "\(index) \(chains[index].count)"
            let known = Set(replicas[index].events.map(\.id))
            if pick(0..<4) == 0, let first = chains.joined().first(where: { !known.contains($0.id) }),
                case .message = first.action
            {
                // A sender tries again at a replica that has not heard of its first try.
                draft.id = first.id
                draft.action = first.action
            } else {
                draft.action = action(in: replicas[index].history)
            }
            chains[index].append(replicas[index].make(draft))
            heard[index][index] = chains[index].count
        }

        private mutating func action(in history: KeyHistory) -> IncidentAction {
            if let dot = history.event(datedAfter: time + 60_000), pick(0..<2) == 0 { return .clockCorrected(dot) }
            guard let incident = history.state.openIncident, pick(0..<3) > 0 else { return .message(facts()) }
            let person = Person(id: "us_00000000000000000001", name: "ann")
            let answer = incident.answer(by: person, at: time)
            var snooze = answer
            snooze.isSnooze = true
            snooze.until = time + 60_000
            var call = PageCall()
            call.isForAll = true
            call.dueAt = time
            let actions: [IncidentAction] = [
                .answered(answer), .answered(snooze), .resolved(answer), .takenBack(nil),
                .lapsed(incident.answer?.at ?? 0), .assigned(person), .noted("Looking."), .paged(call),
                .silenced(until: time + 60_000), .silenced(until: nil), .reachedNobody, .ranOut,
            ]
            return pick(actions)
        }

        private mutating func facts() -> MessageFacts {
            var facts = MessageFacts()
            facts.key = "db"
            facts.priority = pick(3...5)
            facts.state = pick([IncidentState.firing, .firing, .resolved])
            facts.policy.repeatPriority = 5
            facts.policy.intervalSeconds = 10
            facts.policy.spanSeconds = 600
            facts.policy.escalationPriority = 4
            facts.policy.stepSeconds = [0, 60]
            guard pick(0..<2) == 0 else { return facts }
            let alert = GroupAlert(named: pick(["a", "b"]), startedAt: Int64(pick(1...3)), priority: facts.priority)
            var group = AlertGroup()
            if facts.state == .firing { group.firing = [alert] } else { group.resolved = [alert] }
            facts.group = group
            return facts
        }
    }

    private static let seeds = UInt64(1)...100

    @Test func allEventsFoldedAtOnceGiveOneStateInAnyOrder() {
        for seed in Self.seeds {
            var story = Story(seed: seed)
            let events = Array(story.chains.joined())
            let copies = events.filter { _ in story.pick(0..<3) == 0 }
            let shuffled = (events + copies).shuffled(using: &story.random)
            #expect(KeyHistory(shuffled).state == KeyHistory(events).state, "Seed \(seed)")
        }
    }

    @Test func replicasThatHearAllEventsOneByOneComeToThatState() {
        for seed in Self.seeds {
            var story = Story(seed: seed)
            let events = Array(story.chains.joined())
            let expected = KeyHistory(events).state
            for index in 0..<Story.count {
                for source in (0..<Story.count).shuffled(using: &story.random) {
                    story.sync(index, from: source, upTo: story.chains[source].count)
                }
                var replica = story.replicas[index]
                for event in events.shuffled(using: &story.random).prefix(5) { replica.receive(event) }
                #expect(replica.history.state == expected, "Seed \(seed), replica \(index)")
            }
        }
    }

    /// Replication keeps the order of each node's own writes, and no other.
    @Test func aNewReplicaAgreesWithTheWholeFoldAfterEveryEvent() {
        for seed in Self.seeds {
            var story = Story(seed: seed)
            var chains = story.chains.map { $0[...] }
            var replica = Replica()
            while chains.contains(where: { !$0.isEmpty }) {
                guard let event = chains[story.pick(chains.indices)].popFirst() else { continue }
                replica.receive(event)
                let isSame = replica.history.state == KeyHistory(replica.events).state
                #expect(isSame, "Seed \(seed), after \(replica.events.count) events")
            }
        }
    }
}
