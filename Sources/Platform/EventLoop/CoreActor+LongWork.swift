extension CoreActor {
    @CoreActor private static var longWork: ArraySlice<CheckedContinuation<Void, Never>> = []

    /// Call it between the steps of long work. Such steps run one at a time, in turn, and each after the jobs that were
    /// ready before it. So a short request waits for one step, however many callers have long work under way.
    @CoreActor package static func giveWay() async {
        await withCheckedContinuation { continuation in
            longWork.append(continuation)
            if longWork.count == 1 { scheduleLongWork() }
        }
    }

    @CoreActor private static func scheduleLongWork() {
        loop.atEndOfTurn {
            longWork.popFirst()?.resume()
            if !longWork.isEmpty { scheduleLongWork() }
        }
    }
}
