/// What a node says about itself in the directory.
package struct MemberProfile: Equatable, Sendable {
    /// Where peers reach it, as `host:port`. Empty for a node without a peer port.
    package var address: String
    package var zone: String
    package var replicaCount: Int

    package init(address: String, zone: String, replicaCount: Int) {
        self.address = address
        self.zone = zone
        self.replicaCount = replicaCount
    }
}

/// The value of a `member` record.
struct Enrolment: Equatable, WireCodable {
    var profile: MemberProfile
    /// A removal ends the enrolments before it. A change of address or zone keeps this stamp, and so undoes none.
    var joinedAt: Stamp

    init(profile: MemberProfile, joinedAt: Stamp) {
        self.profile = profile
        self.joinedAt = joinedAt
    }

    init(from reader: inout ByteReader) throws(WireError) {
        profile = MemberProfile(
            address: try reader.text(), zone: try reader.text(), replicaCount: Int(try reader.byte()))
        joinedAt = try reader.read()
    }

    func write(to writer: inout ByteWriter) {
        writer.write(profile.address)
        writer.write(profile.zone)
        writer.write(byte: UInt8(clamping: profile.replicaCount))
        writer.write(joinedAt)
    }
}

/// The cluster's members by one node's directory, and the partitions that they are to hold.
package struct Roster: Sendable {
    /// Sorted. Removed nodes are not members.
    package private(set) var names: [NodeName] = []
    package private(set) var removed: Set<NodeName> = []
    /// The greatest that any member asks for, so that nodes with different settings still agree.
    package private(set) var replicaCount = 1
    private(set) var enrolments: [NodeName: Enrolment] = [:]
    private(set) var digest: UInt64 = 0
    private var placement = [[NodeName]](repeating: [], count: Partition.shards.count)

    init() {}

    package init(_ registers: Registers) {
        var fingerprint = Fingerprint()
        for record in registers.records(.member, in: .cluster, of: .directory) {
            guard let name = NodeName(record.key.name), let enrolment = try? Enrolment(wireBytes: record.value) else {
                continue
            }
            let removal = registers[.directory, Self.removalKey(name)]
            fingerprint.add(record.checksum(in: .directory))
            fingerprint.add(removal?.stamp.rawValue ?? 0)
            enrolments[name] = enrolment
            if let removal, removal.stamp > enrolment.joinedAt { removed.insert(name) } else { names.append(name) }
        }
        digest = fingerprint.value
        // Concurrent removals may name every member. The latest is then ignored, so that some node keeps the data.
        let removals = removed.map { (stamp: registers[.directory, Self.removalKey($0)]?.stamp ?? .zero, node: $0) }
        if names.isEmpty, let survivor = removals.max(by: { $0 < $1 })?.node {
            removed.remove(survivor)
            names = [survivor]
        }
        let members = names.map { Placement.Member(name: $0, zone: self[$0]?.zone ?? "") }
        let copies = max(1, names.compactMap { self[$0]?.replicaCount }.max() ?? 1)
        replicaCount = copies
        placement = Partition.shards.map { Placement.replicas(of: $0, among: members, count: copies) }
    }

    package subscript(name: NodeName) -> MemberProfile? { removed.contains(name) ? nil : enrolments[name]?.profile }

    package func replicas(of partition: Partition) -> [NodeName] {
        partition == .directory ? names : placement[partition.index]
    }

    static func memberKey(_ name: NodeName) -> RecordKey { RecordKey(.member, .cluster, name.description) }
    static func removalKey(_ name: NodeName) -> RecordKey { RecordKey(.memberRemoval, .cluster, name.description) }
}
