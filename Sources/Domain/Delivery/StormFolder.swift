import TocsinCollections
import TocsinEventLoop
import TocsinPaging
import TocsinRecords
import TocsinReplication
import TocsinTopics

/// Folds each device's pushes during a storm of incidents, and sees to it that every folded one is followed by a summary.
///
/// In each topic, one folded delivery is kept open to carry the next summary. So a node that takes the topic over finds
/// it, and sums up what was folded there.
@CoreActor
final class StormFolder {
    static let cacheLimit = 100_000
    /// A carrier that has not come back this long after its time has been taken away.
    nonisolated static let carrierPatience: Int64 = 10_000

    /// A more urgent incident is never folded into a storm of lesser ones, nor bad news into good, nor a report of a
    /// failed page into pages.
    struct Key: Hashable {
        let device: UInt64
        let priority: Int
        let isGoodNews: Bool
        let isReport: Bool
    }

    enum Verdict {
        case push
        case fold
        case wait(Duration)
        case summarize(Summary)
    }

    struct Summary {
        let title: String
        let body: String
        let count: Int
        let hidesContent: Bool
    }

    private struct Carrier {
        let entryID: String
        let dueAt: UnixMilliseconds
        /// False while a summary that another topic's carrier took has covered all that this one stands for.
        var isOwed = true

        func isExpected(at now: UnixMilliseconds) -> Bool { now < dueAt + StormFolder.carrierPatience }
    }

    private struct State {
        var storm = Storm()
        var carriers: [TopicID: Carrier] = [:]
        /// The id of the last entry that was put on record as a carrier.
        var lastNoted = ""
        var hidesContent = false
    }

    private let records: Records
    private let desk: IncidentDesk
    private let carriers: StormCarriers
    private var states = BoundedCache<Key, State>(limit: cacheLimit)

    init(records: Records, desk: IncidentDesk) {
        self.records = records
        self.desk = desk
        carriers = StormCarriers(records: records)
    }

    func isCarrier(_ entry: StoredMessage, under key: Key) -> Bool {
        states[key]?.carriers[entry.topic]?.entryID == entry.id
    }

    /// If another process left the parcel to carry a summary, it carries one here, of what that process may have folded.
    func inherit(_ parcel: Parcel) async {
        let key = parcel.stormKey
        guard !isCarrier(parcel.entry, under: key),
            let calls = try? await carriers.calls(carriedBy: parcel.entry, for: key.device)
        else { return }
        var state = states.remove(key) ?? State()
        for call in calls where parcel.mayStand(for: call) {
            _ = state.storm.admits(call.subject, title: call.title, at: records.time)
        }
        state.hidesContent = state.hidesContent || parcel.topic.hidesContent
        state.carriers[parcel.entry.topic] = Carrier(entryID: parcel.entry.id, dueAt: records.time)
        states[key] = state
    }

    func judge(_ parcel: Parcel) async -> Verdict {
        let entry = parcel.entry
        let key = parcel.stormKey
        let intervalSeconds = parcel.order.intervalSeconds
        let now = records.time
        var state = states.remove(key) ?? State()
        var verdict: Verdict?
        if let carrier = state.carriers[entry.topic], carrier.entryID == entry.id {
            state.carriers[entry.topic] = nil
            if !carrier.isOwed { verdict = .fold }
        } else {
            state.hidesContent = state.hidesContent || parcel.topic.hidesContent
            // The carrier would come back too late for this entry, which takes its place.
            let isHastened = state.storm.hasten(forIntervalSeconds: intervalSeconds)
            if state.storm.admits(parcel.decoded.subject, title: parcel.decoded.headline, at: now) {
                verdict = .push
            } else if !isHastened, state.carriers[entry.topic]?.isExpected(at: now) == true {
                state.carriers[entry.topic]?.isOwed = true
                verdict = .fold
            }
        }
        if verdict == nil, !state.storm.isSummaryDue(at: now) {
            if parcel.mayWait {
                carry(entry, until: state.storm.nextSummaryAt, in: &state, under: key)
                verdict = .wait(.milliseconds(state.storm.nextSummaryAt - now))
            } else if state.carriers.values.contains(where: { $0.isOwed && $0.isExpected(at: now) }) {
                verdict = .fold
            }
        }
        if verdict == nil {
            state.carriers = state.carriers.filter { $1.isExpected(at: now) }
            for topic in state.carriers.keys { state.carriers[topic]?.isOwed = false }
            state.storm.summarized(at: now, intervalSeconds: intervalSeconds)
        }
        states[key] = state
        if let verdict { return verdict }
        return await summary(of: state, under: key).map(Verdict.summarize) ?? .fold
    }

    /// The entry carries the summary again at its next try.
    func summaryFailed(carriedBy entry: StoredMessage, under key: Key) {
        guard var state = states.remove(key) else { return }
        carry(entry, until: records.time, in: &state, under: key)
        state.storm.summarized(at: records.time, intervalSeconds: 0)
        states[key] = state
    }

    private func carry(_ entry: StoredMessage, until time: UnixMilliseconds, in state: inout State, under key: Key) {
        state.carriers[entry.topic] = Carrier(entryID: entry.id, dueAt: time)
        if state.lastNoted != entry.id { carriers.note(entry, asCarrierFor: key.device) }
        state.lastNoted = entry.id
    }

    /// Nil if all of them have been answered or resolved meanwhile.
    private func summary(of state: State, under key: Key) async -> Summary? {
        var titles: [String] = []
        for subject in state.storm.subjects {
            if !key.isGoodNews, let id = IncidentID(subject.id), (try? await desk.hush(of: id)) != nil { continue }
            titles.append(subject.title)
        }
        guard !titles.isEmpty else { return nil }
        let (title, body) = Storm.summary(of: titles, areResolved: key.isGoodNews)
        return Summary(title: title, body: body, count: titles.count, hidesContent: state.hidesContent)
    }
}
