/// Rendezvous hashing. A node's score for a partition or a scope depends on those two alone, so a change of members
/// moves only what the new node wins or the removed node held.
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

    /// The nodes with the highest scores, taking one from each zone before a second from any. A node with no zone
    /// counts as being alone in one.
    package static func replicas(of partition: Partition, among members: [Member], count: Int) -> [NodeName] {
        let scores = members.map { score(of: $0.seed, for: UInt64(partition.index)) }
        let ranked = members.indices.sorted {
            scores[$0] == scores[$1] ? members[$0].name > members[$1].name : scores[$0] > scores[$1]
        }
        var chosen: [NodeName] = []
        var candidates = ranked
        // Each round takes the best remaining node of every zone.
        while chosen.count < count, !candidates.isEmpty {
            var zones: [String] = []
            var passedOver: [Int] = []
            for index in candidates where chosen.count < count {
                let zone = members[index].zone
                if zones.contains(zone) {
                    passedOver.append(index)
                    continue
                }
                if !zone.isEmpty { zones.append(zone) }
                chosen.append(members[index].name)
            }
            candidates = passedOver
        }
        return chosen
    }

    /// The order in which nodes take on work for a scope.
    package static func ranked(_ nodes: [NodeName], for scope: Scope) -> [NodeName] {
        let scored = nodes.map { (score: score(of: seed($0), for: scope.high ^ scope.low), node: $0) }
        return scored.sorted { $0 > $1 }.map(\.node)
    }

    private static func seed(_ name: NodeName) -> Fingerprint {
        var fingerprint = Fingerprint()
        fingerprint.add(bytes: Array(name.description.utf8))
        return fingerprint
    }

    private static func score(of seed: Fingerprint, for key: UInt64) -> UInt64 {
        var fingerprint = seed
        fingerprint.add(key)
        return fingerprint.value
    }
}
