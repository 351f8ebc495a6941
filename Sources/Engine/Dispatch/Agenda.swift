/// Which of a topic's recipients are to be reviewed next, so that a turn's cost does not grow with the audience.
struct Agenda: Sendable {
    private var isEveryoneDue = true
    private var isSliceDue = false
    private var sliceStart = 0
    private var single: [Int] = []

    /// The next slice is the first of a new round.
    var isBetweenRounds: Bool { sliceStart == 0 }

    mutating func addEveryone() { isEveryoneDue = true }
    mutating func add(_ index: Int) { single.append(index) }
    /// Slices go round the audience, for what changes with time alone.
    mutating func addSlice() { isSliceDue = true }

    /// Nil stands for everyone. Positions that were added must not have moved, unless everyone was added too.
    mutating func take(of count: Int) -> [Int]? {
        defer { (isEveryoneDue, isSliceDue, single) = (false, false, []) }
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
