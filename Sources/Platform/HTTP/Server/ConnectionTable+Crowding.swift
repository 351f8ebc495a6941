import TocsinEventLoop

// Slow and idle clients must not keep others out, or fill the memory. Those that have waited longest give way.
extension ConnectionTable {
    /// A search that finds too little is not repeated sooner, so that a flood of connections does not cost one each.
    private static let searchInterval = Duration.milliseconds(100)

    func makeRoomForConnections() {
        let now = SystemClock.monotonic
        guard now >= nextSearchTime else { return }
        let wanted = max(limits.maxConnections / 16, 1)
        let evicted = longestWaiting { $0.isWaitingForClient && now - $0.waitingSince >= limits.crowdedTimeout }
            .prefix(wanted)
        for connection in evicted { connection.close() }
        if evicted.count < wanted { nextSearchTime = now + Self.searchInterval }
    }

    func shedInput() {
        for holder in longestWaiting(where: { $0.waitingByteCount > 0 })
        where waitingByteCount > limits.totalWaitingBytes / 4 * 3 {
            holder.close()
        }
    }

    func shedOutput(now: Duration) {
        let stalled = longestWaiting { $0.isStalled(now: now) }
        var byteCount = stalled.reduce(0) { $0 + $1.heldOutputByteCount }
        for reader in stalled where byteCount > limits.totalReplyBytes / 2 {
            byteCount -= reader.heldOutputByteCount
            reader.close()
        }
    }

    private func longestWaiting(where isCandidate: (ServerConnection) -> Bool) -> [ServerConnection] {
        connections.values.filter(isCandidate).sorted { $0.waitingSince < $1.waitingSince }
    }
}
