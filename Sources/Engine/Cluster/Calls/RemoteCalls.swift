import TocsinEventLoop
import TocsinReplication

/// The calls that peers have yet to answer.
@CoreActor
final class RemoteCalls {
    /// The most calls that a node has open at peers, and the most that it runs for them. Streams hold one an owner.
    static let callLimit = 200_000
    /// With this much unsent on a link, calls over it are refused as overload.
    static let backlogByteLimit = 32 << 20

    private struct Pending {
        let peer: NodeName
        let deadline: Duration
        let byteCount: Int
        let continuation: CheckedContinuation<Result<[UInt8], ClusterError>, Never>
    }

    private var pending: [Int64: Pending] = [:]
    private var pendingByteCount = 0
    private var lastID: Int64 = 0
    private let clock: any NodeClock

    init(clock: any NodeClock) { self.clock = clock }

    func send<Request: Call>(_ request: Request, to peer: NodeName, on connection: any PeerLink)
        async throws(ClusterError) -> [UInt8]
    {
        guard pending.count < Self.callLimit, !connection.isCongested || pendingByteCount < Self.backlogByteLimit else {
            throw .overloaded
        }
        lastID += 1
        let id = lastID
        let content = request.wireBytes
        connection.send(.call(id: id, code: Request.code, content: content))
        pendingByteCount += content.count
        return try await withCheckedContinuation { continuation in
            pending[id] = Pending(
                peer: peer, deadline: clock.uptime + request.timeout, byteCount: content.count,
                continuation: continuation)
        }.get()
    }

    func replyArrived(id: Int64, _ result: Result<[UInt8], ClusterError>, from peer: NodeName) {
        if pending[id]?.peer == peer { finish(id, with: result) }
    }

    func abandon(callsTo peer: NodeName) { abandon { $0.peer == peer } }

    func abandonOverdue() {
        let now = clock.uptime
        abandon { now > $0.deadline }
    }

    private func abandon(where isDoomed: (Pending) -> Bool) {
        for id in pending.filter({ isDoomed($0.value) }).keys.sorted() { finish(id, with: .failure(.unavailable)) }
    }

    private func finish(_ id: Int64, with result: Result<[UInt8], ClusterError>) {
        guard let call = pending.removeValue(forKey: id) else { return }
        pendingByteCount -= call.byteCount
        call.continuation.resume(returning: result)
    }
}
