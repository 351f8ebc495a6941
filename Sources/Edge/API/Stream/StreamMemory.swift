import TocsinEventLoop
import TocsinRecords

/// Counts the bytes that have been encoded for streams and not yet sent, for each user and for the node.
///
/// Streams that catch up may use half of each limit, and wait their turn for it. The rest is kept for live streams.
@CoreActor
package final class StreamMemory {
    package struct Limits: Sendable {
        var userBytes = 16 << 20
        var nodeBytes = 128 << 20
        /// What a page is taken to need while it is being read.
        var pageBytes = 1 << 20

        package init() {}
    }

    let limits: Limits
    private(set) var byteCount = 0
    private var byteCounts: [UserID: Int] = [:]
    private var waiting: [UserID: ArraySlice<CheckedContinuation<Void, Never>>] = [:]
    /// The users who have streams waiting, in the order of their turns.
    private var turns: ArraySlice<UserID> = []

    init(limits: Limits) { self.limits = limits }

    func hasRoomForLivePage(of user: UserID) -> Bool {
        byteCount < limits.nodeBytes && byteCounts[user, default: 0] < limits.userBytes
    }

    /// What the node's slow streams may hold. It is less while they keep others from catching up.
    var slowByteLimit: Int { hasRoomToCatchUp ? limits.nodeBytes : limits.nodeBytes / 4 }

    func slowByteLimit(of user: UserID) -> Int { hasRoomToCatchUp(user) ? limits.userBytes : limits.userBytes / 4 }

    /// A negative count gives bytes back.
    func add(_ count: Int, for user: UserID) {
        guard count != 0 else { return }
        byteCount += count
        let sum = byteCounts[user, default: 0] + count
        byteCounts[user] = sum == 0 ? nil : sum
        if count < 0 { admitWaiting() }
    }

    /// Waits until the user may read a page, and keeps the room for one while `work` runs.
    func withRoomForPage<Value, Failure>(of user: UserID, _ work: @CoreActor () async throws(Failure) -> Value)
        async throws(Failure) -> Value
    {
        await withCheckedContinuation { continuation in
            if waiting[user] == nil { turns.append(user) }
            waiting[user, default: []].append(continuation)
            admitWaiting()
        }
        defer { add(-limits.pageBytes, for: user) }
        return try await work()
    }

    private var hasRoomToCatchUp: Bool { byteCount < limits.nodeBytes / 2 }

    private func hasRoomToCatchUp(_ user: UserID) -> Bool { byteCounts[user, default: 0] < limits.userBytes / 2 }

    private func admitWaiting() {
        while hasRoomToCatchUp, let index = turns.firstIndex(where: { hasRoomToCatchUp($0) }) {
            // Only a few users can be passed over, so it is those before the index that move up.
            let user = turns[index]
            for place in (turns.startIndex..<index).reversed() { turns[place + 1] = turns[place] }
            turns.removeFirst()
            add(limits.pageBytes, for: user)
            waiting[user]?.popFirst()?.resume()
            if waiting[user]?.isEmpty == true { waiting[user] = nil } else { turns.append(user) }
        }
    }
}
