import TocsinSimulation

/// The totals of a run of seeds.
struct Summary: CustomStringConvertible {
    private(set) var failedCount = 0
    private var seedCount = 0
    private var calmCount = 0
    private var calmPushCount = 0
    private var countsBySize: [Int: Int] = [:]
    private var totals = Totals()
    private var traceHash: UInt64 = 0

    mutating func add(_ outcome: Outcome) {
        seedCount += 1
        if outcome.violation != nil { failedCount += 1 }
        if !outcome.hasFailures {
            calmCount += 1
            calmPushCount += outcome.totals.pushes
        }
        countsBySize[outcome.nodeCount, default: 0] += 1
        totals.add(outcome.totals)
        traceHash = traceHash &* 31 &+ outcome.traceHash
    }

    var description: String {
        let sizes = countsBySize.sorted { $0.key < $1.key }.map { "\($0.key): \($0.value)" }
        let faults = Fault.allCases.map { "\($0) \(totals.faults[$0] ?? 0)" }
        return """
            seeds       \(seedCount), of which \(failedCount) failed
            nodes       \(sizes.joined(separator: ", "))
            time        \(totals.simulatedTime.components.seconds) s simulated, \(totals.peerMessages) peer messages
            faults      \(totals.faults.values.reduce(0, +)): \(faults.joined(separator: ", "))
            messages    \(totals.messages), of which \(totals.twins) were stored twice
            feeds       \(totals.feedItems) items, \(totals.gaps) gaps
            repairs     \(totals.repairedRecords) records
            pushes      \(totals.pushes), of which \(calmPushCount) in the \(calmCount) seeds without failures
            duplicates  \(totals.duplicatePushes)
            trace       \(String(traceHash, radix: 16))
            """
    }
}
