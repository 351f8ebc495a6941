/// A fixed 64-bit hash for placement, checksums and digests: the same on every machine and in every release.
///
/// It detects accidents, and is no defence against an adversary. Each word is folded in by SplitMix64's finalizer.
package struct Fingerprint: Sendable {
    package private(set) var value: UInt64 = 0

    package init() {}

    package mutating func add(_ word: UInt64) {
        var mixed = (value ^ word) &+ 0x9E37_79B9_7F4A_7C15
        mixed = (mixed ^ (mixed >> 30)) &* 0xBF58_476D_1CE4_E5B9
        mixed = (mixed ^ (mixed >> 27)) &* 0x94D0_49BB_1331_11EB
        value = mixed ^ (mixed >> 31)
    }

    package mutating func add(_ number: Int64) { add(UInt64(bitPattern: number)) }

    /// Adds the length, then the bytes in big-endian words of eight, the last one short or empty.
    package mutating func add(bytes: [UInt8]) { add(bytes.span) }

    mutating func add(_ bytes: Span<UInt8>) {
        var fingerprint = self
        fingerprint.add(UInt64(bytes.count))
        for index in 0..<bytes.count / 8 {
            fingerprint.add(bytes.bytes.unsafeLoadUnaligned(fromByteOffset: index * 8, as: UInt64.self).bigEndian)
        }
        var rest: UInt64 = 0
        for index in (bytes.count & ~7)..<bytes.count { rest = rest << 8 | UInt64(bytes[index]) }
        fingerprint.add(rest)
        self = fingerprint
    }
}

extension Record {
    /// Covers everything that the record says, and its partition, origin and sequence number.
    package func checksum(in partition: Partition) -> Int64 {
        var fingerprint = Fingerprint()
        fingerprint.add(UInt64(partition.index) << 8 | UInt64(key.kind.rawValue))
        fingerprint.add(dot.origin.rawValue)
        fingerprint.add(dot.sequence)
        fingerprint.add(key.scope.high)
        fingerprint.add(key.scope.low)
        fingerprint.add(stamp.rawValue)
        fingerprint.add(expiry ?? -1)
        fingerprint.add(draft.key.name.utf8.span)
        fingerprint.add(bytes: value)
        return Int64(bitPattern: fingerprint.value)
    }
}

/// Random numbers that follow from a seed, so that a pure state machine can draw them and a simulation replays.
package struct SeededGenerator: RandomNumberGenerator, Sendable {
    private let seed: UInt64
    private var drawn: UInt64 = 0

    package init(seed: UInt64) { self.seed = seed }

    package mutating func next() -> UInt64 {
        drawn &+= 1
        var fingerprint = Fingerprint()
        fingerprint.add(seed)
        fingerprint.add(drawn)
        return fingerprint.value
    }
}
