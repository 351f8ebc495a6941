import TocsinCollections
import TocsinEventLoop
import TocsinPaging
import TocsinRecords

/// Folds each device's pushes during a storm of incidents, and sees to it that every folded one is followed by a summary.
///
/// One folded delivery is kept open to carry the next summary. So a node that takes over still has something to push.
@CoreActor
final class StormFolder {
    static let cacheLimit = 100_000
    /// A carrier that has not come back this long after its time has been taken away.
    static let carrierPatience: Int64 = 10_000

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

    private struct State {
        var storm = Storm()
        var carrier: String?
        var hidesContent = false
    }

    private let records: Records
    private let desk: IncidentDesk
    private var states = BoundedCache<Key, State>(limit: cacheLimit)

    init(records: Records, desk: IncidentDesk) {
        self.records = records
        self.desk = desk
    }

    func isCarrier(_ entry: StoredMessage, under key: Key) -> Bool { states[key]?.carrier == entry.id }

    /// - Parameter mayWait: False when an urgent entry waits behind this one.
    func judge(
        _ entry: StoredMessage, order: PushOrder, title: String, hidesContent: Bool, mayWait: Bool, under key: Key
    ) async -> Verdict {
        let now = records.time
        var state = states.remove(key) ?? State()
        var verdict: Verdict?
        if state.carrier != entry.id {
            state.hidesContent = state.hidesContent || hidesContent
            // The carrier would come back too late for this entry, which takes its place.
            if state.storm.hasten(forIntervalSeconds: order.intervalSeconds) { state.carrier = nil }
            if state.storm.admits(order.incident?.description ?? entry.id, title: title, at: now) {
                verdict = .push
            } else if state.carrier != nil, now < state.storm.nextSummaryAt + Self.carrierPatience {
                verdict = .fold
            }
        }
        if verdict == nil, mayWait, now < state.storm.nextSummaryAt, state.storm.nextSummaryAt - now <= 60_000 {
            state.carrier = entry.id
            verdict = .wait(.milliseconds(state.storm.nextSummaryAt - now))
        } else if verdict == nil {
            state.carrier = nil
            state.storm.summarized(at: now, intervalSeconds: order.intervalSeconds)
        }
        states[key] = state
        if let verdict { return verdict }
        return await summary(of: state, under: key).map(Verdict.summarize) ?? .fold
    }

    /// The entry carries the summary again at its next try.
    func summaryFailed(carriedBy entry: StoredMessage, under key: Key) {
        states.update(key) { state in
            state.carrier = entry.id
            state.storm.summarized(at: records.time, intervalSeconds: 0)
        }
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
