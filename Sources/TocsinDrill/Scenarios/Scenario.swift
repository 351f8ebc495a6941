/// A cluster to start, and what to do to it while it is under load.
package struct Scenario: Equatable, Sendable {
    /// A node by its number, or by its rank among the replicas of the load's first topic when the drill begins.
    enum Target: Hashable, Sendable {
        case number(Int)
        case rank(Int)
    }

    /// What can be done to one node or to several at once.
    enum Verb: String, CaseIterable, Sendable {
        case kill, stop, start, freeze, thaw, split, wipe, backup, restore, remove
        case fillDisk = "fill-disk"
        case freeDisk = "free-disk"
    }

    enum Action: Equatable, Sendable {
        case apply(Verb, [Target])
        case cut(from: Target, to: Target)
        case heal
        case skew(Target, milliseconds: Int)
        case add(count: Int)
        case deleteTopic
        case wait(milliseconds: Int)
        case awaitPushes
        case settle
        case random(rounds: Int)
    }

    struct Step: Equatable, Sendable {
        var line: Int
        var action: Action
    }

    package let name: String
    package internal(set) var summary = ""
    package internal(set) var nodeCount = 3
    var forbidsRepeats = false
    var steps: [Step] = []

    var cutsLinks: Bool {
        steps.contains { step in
            switch step.action {
            case .apply(let verb, _): verb == .split
            case .cut, .random: true
            case .heal, .skew, .add, .deleteTopic, .wait, .awaitPushes, .settle: false
            }
        }
    }
}
