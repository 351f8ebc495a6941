import TocsinEventLoop
import TocsinReplication

// A write is acknowledged once two replicas have it, so any one replica may lack it for a moment.
extension ClusterNode {
    /// How long a reader waits to hear how far a replica has come. The others still have a copy between them.
    private static let headsTimeout = Duration.milliseconds(500)

    /// The reply of the best replica, and of each other one in reach that has records which those before it lack.
    /// Between them they have seen every write that was acknowledged before this call.
    package func callEnoughReplicas<Request: PartitionCall>(_ request: Request) async throws(ClusterError)
        -> [Request.Reply]
    {
        let ahead = await serversAheadOfTheBest(in: request.partition)
        guard !ahead.isEmpty else { return [try await call(request)] }
        let others = CoreActor.spawn { [self] in await call(request, atEach: ahead) }
        let best = try await call(request)
        return await [best] + others.value.sorted { $0.key < $1.key }.map(\.value)
    }

    private func serversAheadOfTheBest(in partition: Partition) async -> [NodeName] {
        let servers = replica.servers(of: partition)
        guard servers.count > 1, let best = servers.first else { return [] }
        var question = ListCall(headsOf: partition)
        question.timeout = Self.headsTimeout
        let replies = await call(question, atEach: servers)
        // This node has had the time of the round trip to catch up.
        var covered = best == name ? replica.heads(of: partition) : replies[best]?.heads ?? Heads()
        var ahead: [NodeName] = []
        for server in servers.dropFirst() {
            guard let heads = replies[server]?.heads, !covered.covers(heads) else { continue }
            ahead.append(server)
            covered = covered.union(heads)
        }
        return ahead
    }
}
