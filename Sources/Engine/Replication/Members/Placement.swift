/// Rendezvous hashing: each node's claim to a thing depends on those two alone, so a change of members moves only
/// what the newcomer wins or the leaver held.
package enum Placement {
    package struct Member: Sendable {
        let name: NodeName
        let zone: String
        let seed: Fingerprint

        package init(name: NodeName, zone: String) {
            self.name = name
            self.zone = zone
            seed = Placement.seed(name)
        }
    }

    /// The strongest claims, taking one node from each zone before a second from any. A node with no zone is its own.
    package static func replicas(of partition: Partition, among members: [Member], count: Int) -> [NodeName] {
        let claims = members.map { claim($0.seed, to: UInt64(partition.index)) }
        let ranked = members.indices.sorted {
            claims[$0] == claims[$1] ? members[$0].name > members[$1].name : claims[$0] > claims[$1]
        }
        var takenByZone: [String: Int] = [:]
        let rounds = ranked.enumerated().map { rank, index in
            let member = members[index]
            let round = member.zone.isEmpty ? 0 : takenByZone[member.zone, default: 0]
            if !member.zone.isEmpty { takenByZone[member.zone] = round + 1 }
            return (round: round, rank: rank, index: index)
        }
        return rounds.sorted { ($0.round, $0.rank) < ($1.round, $1.rank) }.prefix(count).map { members[$0.index].name }
    }

    /// The order in which nodes take on work for a scope.
    package static func ranked(_ nodes: [NodeName], for scope: Scope) -> [NodeName] {
        nodes.map { (claim(seed($0), to: scope.high ^ scope.low), $0) }.sorted { $0 > $1 }.map(\.1)
    }

    private static func seed(_ name: NodeName) -> Fingerprint {
        var fingerprint = Fingerprint()
        fingerprint.add(bytes: Array(name.description.utf8))
        return fingerprint
    }

    private static func claim(_ seed: Fingerprint, to thing: UInt64) -> UInt64 {
        var fingerprint = seed
        fingerprint.add(thing)
        return fingerprint.value
    }
}
