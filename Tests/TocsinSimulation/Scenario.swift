import TocsinReplication

package enum Fault: String, CaseIterable, Sendable {
    case gracefulRestart, join, liveRemoval
    case crash, powerCut, wipe, restore, deadRemoval
    case partition, oneWayPartition, brokenLink, linkReset, congestion
    case pause, slowDisk, failingDisk, damagedRow, missingRow, clockJump
    case slowProvider, deferringProvider, unreachableProvider

    /// What an operator does on purpose, and what must therefore repeat no push.
    static let planned: [Fault] = [.gracefulRestart, .join, .liveRemoval]
}

/// The shape of one run, drawn from its seed.
struct Scenario {
    var nodeCount: Int
    var nodeLimit: Int
    var zoneCount: Int
    var faults: [Fault]
    var duration: Duration
    var faultGapMilliseconds: Int
    var requestGapMilliseconds: Int
    /// The longest that a sound link or disk usually takes. Slow ones widen the windows in which a fault can strike.
    var linkMilliseconds: Int
    var diskMilliseconds: Int
    /// Some messages live for seconds, so that they expire during the run.
    var hasShortLives: Bool
    /// Bursts fill a recipient's window, and large messages cut fetches short.
    var hasBulk: Bool
    /// The run goes on after it has settled, for long enough that a standby with a wrong view would send.
    var lingers: Bool

    init(using random: inout SeededGenerator, nodeLimit: Int) {
        let sizes: ClosedRange<Int> =
            switch random.number(0...399) {
            case 0: 25...25
            case 1...2: 10...24
            case 3...8: 7...9
            case 9...56: 1...2
            case 57...236: 3...3
            default: 4...6
            }
        nodeCount = min(random.number(sizes), nodeLimit)
        self.nodeLimit = min(nodeLimit, nodeCount + 3)
        zoneCount = [0, 0, 2, 3, 4][random.number(0...4)]
        let (candidates, percent): ([Fault], Int) =
            switch random.number(0...19) {
            case 0: ([], 0)
            case 1...4: (Fault.planned, 70)
            case 5...6: ([.crash, .powerCut], 80)
            case 7...13: (Fault.allCases, 15)
            default: (Fault.allCases, 50)
            }
        faults = candidates.filter { _ in random.number(0...99) < percent }
        duration = .seconds(random.number(10...30))
        faultGapMilliseconds = [2000, 5000, 10000][random.number(0...2)]
        requestGapMilliseconds = [300, 600, 1200][random.number(0...2)]
        linkMilliseconds = [2, 2, 10, 40][random.number(0...3)]
        diskMilliseconds = [2, 2, 8, 20][random.number(0...3)]
        hasShortLives = random.number(0...2) == 0
        hasBulk = random.number(0...11) == 0
        lingers = random.number(0...9) == 0
    }

    var hasFailures: Bool { !hasOnly(Fault.planned) }

    func hasOnly(_ allowed: [Fault]) -> Bool { faults.allSatisfy(allowed.contains) }
}
