import TocsinEventLoop

/// Holds a drill's history while it is being written, and its clock.
@CoreActor
final class Recorder {
    /// Further failures are dropped, since the first ones hold the cause.
    private static let failureLimit = 20

    var history: History
    /// When the last repair began, until the cluster has settled after it.
    var unsettledSince: Int?
    private var origin: Duration?

    init(_ history: History) {
        self.history = history
    }

    /// Milliseconds since the load began, or zero before that.
    var now: Int { time(of: SystemClock.monotonic) }
    var openFaults: [History.Fault] { history.faults.filter { $0.end == nil } }

    var snapshot: History {
        var snapshot = history
        snapshot.duration = now
        return snapshot
    }

    func startClock() {
        origin = SystemClock.monotonic
    }

    func time(of instant: Duration) -> Int {
        origin.map { (instant - $0).timerMilliseconds } ?? 0
    }

    func say(_ text: String) {
        history.events.append(History.Event(at: now, text: text))
    }

    func note(_ text: String) {
        history.notes.append(text)
        say(text)
    }

    func fail(_ text: String) {
        guard history.failures.count < Self.failureLimit, !history.failures.contains(text) else { return }
        history.failures.append(text)
        say(text)
    }

    func has(_ kind: History.Fault.Kind, _ node: String) -> Bool {
        openFaults.contains { $0.node == node && $0.kind == kind }
    }

    func begin(_ kind: History.Fault.Kind, on node: String, at time: Int? = nil) {
        guard !has(kind, node) else { return }
        history.faults.append(History.Fault(node: node, kind: kind, start: time ?? now))
    }

    /// Ends the faults of these kinds on one node, or on all. `repairStart` is when their repair began.
    func end(_ kinds: Set<History.Fault.Kind>, on node: String? = nil, repairStart: Int? = nil) {
        for (index, fault) in history.faults.enumerated() where fault.end == nil {
            guard kinds.contains(fault.kind), node == nil || node == fault.node else { continue }
            history.faults[index].end = now
            unsettledSince = max(unsettledSince ?? 0, repairStart ?? now)
        }
    }
}
