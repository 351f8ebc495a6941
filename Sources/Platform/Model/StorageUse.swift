/// How much one user keeps on each of their replicas, and how much they may.
public struct StorageUse: Codable, Equatable, Sendable {
    public var userId: String
    public var userName: String
    public var usedBytes: Int
    /// Zero is no limit.
    public var quotaBytes: Int
    /// False if the operator has given this user a quota of their own.
    public var defaultQuota: Bool

    public init(userId: String, userName: String, usedBytes: Int, quotaBytes: Int, defaultQuota: Bool) {
        self.userId = userId
        self.userName = userName
        self.usedBytes = usedBytes
        self.quotaBytes = quotaBytes
        self.defaultQuota = defaultQuota
    }

    /// A size for people, such as "1.5 GiB". It is rounded down to a tenth of its unit.
    package static func text(ofBytes bytes: Int) -> String {
        let units: [(shift: Int, name: String)] = [(40, "TiB"), (30, "GiB"), (20, "MiB"), (10, "KiB")]
        guard let unit = units.first(where: { bytes >> $0.shift > 0 }) else { return "\(bytes) bytes" }
        let whole = bytes >> unit.shift
        let tenths = ((bytes - whole << unit.shift) * 10) >> unit.shift
        return tenths == 0 ? "\(whole) \(unit.name)" : "\(whole).\(tenths) \(unit.name)"
    }
}
