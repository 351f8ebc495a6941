/// What a record belongs to, and what a deletion removes: an owner, or one item of an owner.
///
/// The first 10 of its 16 bytes name the owner and the last 6 the item, so a record says whose it is even when it
/// arrives before the item that it belongs to.
package struct Scope: Hashable, Comparable, Sendable {
    package static let byteCount = 16
    package static let ownerByteCount = 10
    /// For records that belong to the cluster as a whole.
    package static let cluster = Scope(high: 0, low: 0)

    private static let itemMask: UInt64 = (1 << 48) - 1

    let high: UInt64
    let low: UInt64

    package init(high: UInt64, low: UInt64) {
        self.high = high
        self.low = low
    }

    /// Takes the first 16 bytes, and zeros for those that are missing.
    package init(bytes: [UInt8]) {
        let padded = bytes.count >= Self.byteCount ? bytes : bytes + repeatElement(0, count: Self.byteCount)
        self.init(high: padded.word(at: 0), low: padded.word(at: 8))
    }

    package var bytes: [UInt8] { withUnsafeBytes(of: (high.bigEndian, low.bigEndian)) { Array($0) } }

    /// Zero for an owner, and otherwise the first of the bytes that name the item.
    package var itemPrefix: UInt8 { UInt8(truncatingIfNeeded: low >> 40) }

    package var owner: Scope { Scope(high: high, low: low & ~Self.itemMask) }

    /// The shard of this scope's owner. Owners' ids are hashes, so their first byte spreads them evenly.
    package var shard: Partition { Partition(valid: Int(high >> 56)) }

    /// This scope alone for an item; for an owner, its items too.
    package var extent: ClosedRange<Scope> {
        self == owner ? self...Scope(high: high, low: low | Self.itemMask) : self...self
    }

    package static func < (left: Self, right: Self) -> Bool { (left.high, left.low) < (right.high, right.low) }
}
