/// Which of a topic's recipients are to be reviewed next, so that a turn's cost does not grow with the audience.
struct PendingReviews: Sendable {
    private var isEveryoneDue = true
    private var isSliceDue = false
    private var sliceStart = 0
    private var single: [Int] = []

    /// The next slice is the first of a new round.
    var isBetweenRounds: Bool { sliceStart == 0 }

    mutating func addEveryone() { isEveryoneDue = true }
    mutating func add(_ index: Int) { single.append(index) }
    /// Adds the next part of the audience. Successive slices cover everyone, and so catch timers that have run out.
    mutating func addSlice() { isSliceDue = true }

    /// Returns the indices that are due, or nil if everyone is. Whoever reorders the recipients must add everyone.
    mutating func take(of count: Int) -> [Int]? {
        defer {
            isEveryoneDue = false
            isSliceDue = false
            single = []
        }
        if isEveryoneDue || (isSliceDue && count <= DispatchLimits.recipientsPerTick) {
            sliceStart = 0
            return nil
        }
        guard isSliceDue else { return single }
        let slice = sliceStart..<min(sliceStart + DispatchLimits.recipientsPerTick, count)
        sliceStart = slice.upperBound % count
        return single + slice
    }
}
