import TocsinReplication

/// Tells, in four bytes for each key, whether a key may have been added lately. It never denies one that has.
///
/// It is a Bloom filter that grows in slices. Up to five million keys in a period, it takes fewer than one new key in
/// a thousand for a known one. Beyond that it errs more often, and stays within 43 MiB.
struct RecentKeys {
    /// Each key sets six bits in each of two words.
    private struct Slice {
        private var words: [UInt64]
        private(set) var count = 0

        /// The capacity must be a power of two.
        init(capacity: Int) { words = Array(repeating: 0, count: capacity / 2) }

        var capacity: Int { words.count * 2 }

        func contains(_ first: Probe, _ second: Probe) -> Bool {
            words[index(of: first)] & first.bits == first.bits && words[index(of: second)] & second.bits == second.bits
        }

        mutating func insert(_ first: Probe, _ second: Probe) {
            words[index(of: first)] |= first.bits
            words[index(of: second)] |= second.bits
            count += 1
        }

        private func index(of probe: Probe) -> Int { probe.place & (words.count - 1) }
    }

    private struct Probe {
        let place: Int
        let bits: UInt64

        init(_ fingerprint: UInt64, number: UInt64) {
            var hash = Fingerprint()
            hash.add(fingerprint)
            hash.add(number)
            place = Int(hash.value >> 36)
            bits = (0..<6).reduce(0) { $0 | 1 << (hash.value >> (6 * $1) & 63) }
        }
    }

    private static let firstCapacity = 1 << 10
    private static let lastCapacity = 1 << 22

    private let period: Duration
    private var newer: [Slice] = []
    private var older: [Slice] = []
    private var newerSince: Duration

    /// A key is remembered for `period` at least.
    init(period: Duration, at uptime: Duration) {
        self.period = period
        newerSince = uptime
    }

    func mayContain(_ fingerprint: UInt64) -> Bool {
        let first = Probe(fingerprint, number: 1)
        let second = Probe(fingerprint, number: 2)
        return newer.contains { $0.contains(first, second) } || older.contains { $0.contains(first, second) }
    }

    mutating func insert(_ fingerprint: UInt64) {
        let first = Probe(fingerprint, number: 1)
        let second = Probe(fingerprint, number: 2)
        if let last = newer.last {
            if last.contains(first, second) { return }
            if last.count >= last.capacity, last.capacity < Self.lastCapacity {
                newer.append(Slice(capacity: last.capacity * 4))
            }
        } else {
            newer.append(Slice(capacity: Self.firstCapacity))
        }
        newer[newer.count - 1].insert(first, second)
    }

    /// Begins a new period if this one is over, and then forgets the keys of the one before.
    mutating func forgetOldKeys(at uptime: Duration) {
        guard uptime - newerSince >= period else { return }
        older = newer
        newer = []
        newerSince = uptime
    }
}
