/// A broken promise, and the checker that saw it.
package struct Violation: Error, Equatable, CustomStringConvertible {
    package enum Concern: String, Sendable {
        case durability, feed, push, convergence, liveness, availability, driver
    }

    package let concern: Concern
    package let detail: String

    init(_ concern: Concern, _ detail: String) {
        self.concern = concern
        self.detail = detail
    }

    package var description: String { "\(concern): \(detail)" }
}

/// What happened in one run or in many.
package struct Totals: Equatable, Sendable {
    package var faults: [Fault: Int] = [:]
    package var messages = 0
    /// Messages that were stored under more than one number, because a write was tried again.
    package var twins = 0
    package var pushes = 0
    package var duplicatePushes = 0
    package var feedItems = 0
    package var gaps = 0
    package var repairedRecords = 0
    package var peerMessages = 0
    package var simulatedTime = Duration.zero

    package init() {}

    package mutating func add(_ other: Totals) {
        faults.merge(other.faults, uniquingKeysWith: +)
        messages += other.messages
        twins += other.twins
        pushes += other.pushes
        duplicatePushes += other.duplicatePushes
        feedItems += other.feedItems
        gaps += other.gaps
        repairedRecords += other.repairedRecords
        peerMessages += other.peerMessages
        simulatedTime += other.simulatedTime
    }
}

package struct Outcome: Equatable, Sendable {
    package let violation: Violation?
    /// Covers every byte between peers, every write, read and push, and the time of each.
    package let traceHash: UInt64
    package let nodeCount: Int
    package let hasFailures: Bool
    package let totals: Totals
}
