import TocsinAccounts
import TocsinModel
import TocsinRecords
import TocsinReplication

/// What is kept of some values of one field. Summaries merge, in any order, into the summary of all their values.
///
/// Numbers are counted in buckets, each of which is a number rounded to eight significant bits. A quantile is therefore
/// within 0.4% of the true one, at any magnitude and however many summaries have been merged.
struct Summary: Sendable {
    /// The commonest strings are told apart, and the rest only counted.
    static let textLimit = 100
    private static let countBits: UInt64 = 40
    private static let countLimit = 1 << Int(countBits) - 1
    private static let droppedBits: UInt64 = 45
    private static let zeroKey: UInt64 = 1 << 18
    /// The sum is kept at this scale, where it cannot overflow. A power of two loses no precision.
    private static let sumScale = 0x1p-64

    private(set) var numberCount = 0
    private(set) var textCount = 0
    private(set) var texts: [String: Int] = [:]
    private var scaledSum = 0.0
    private var least = Double.infinity
    private var greatest = -Double.infinity
    /// Each is a key above a count. The first `sortedCount` are in order, with no key twice.
    private var buckets: [UInt64] = []
    private var sortedCount = 0

    init() {}

    var count: Int { numberCount + textCount }
    var min: Double? { numberCount > 0 ? least : nil }
    var max: Double? { numberCount > 0 ? greatest : nil }
    var mean: Double? { numberCount > 0 ? clamped(scaledSum / Double(numberCount) / Self.sumScale) : nil }
    /// About how much memory it takes.
    var byteCount: Int { 128 + 8 * buckets.count + 160 * texts.count }

    var p95: Double? {
        var rest = (numberCount * 95 + 99) / 100
        guard rest < numberCount else { return max }
        for bucket in buckets.sorted() {
            rest -= Int(bucket) & Self.countLimit
            if rest <= 0 { return clamped(Self.number(ofKey: bucket >> Self.countBits)) }
        }
        return max
    }

    mutating func add(_ number: Double) {
        numberCount = Self.sum(numberCount, 1)
        scaledSum += number * Self.sumScale
        least = Swift.min(least, number)
        greatest = Swift.max(greatest, number)
        buckets.append(Self.key(of: number) << Self.countBits | 1)
        compactIfDue()
    }

    mutating func add(_ text: String) {
        textCount = Self.sum(textCount, 1)
        note(text, count: 1)
    }

    mutating func merge(_ other: Summary) {
        numberCount = Self.sum(numberCount, other.numberCount)
        textCount = Self.sum(textCount, other.textCount)
        scaledSum += other.scaledSum
        least = Swift.min(least, other.least)
        greatest = Swift.max(greatest, other.greatest)
        buckets += other.buckets
        compactIfDue()
        for (text, count) in other.commonestTexts { note(text, count: count) }
    }

    func point(at time: UnixMilliseconds) -> Series.Point {
        var point = Series.Point(time: Timestamp(milliseconds: time), count: count)
        point.mean = mean
        point.min = min
        point.max = max
        point.p95 = p95
        if textCount > 0 { point.counts = Dictionary(uniqueKeysWithValues: commonestTexts) }
        return point
    }

    var commonestTexts: [(String, Int)] {
        Array(texts.sorted { ($1.value, $0.key) < ($0.value, $1.key) }.prefix(Self.textLimit))
    }

    private mutating func note(_ text: String, count: Int) {
        texts[text] = Self.sum(texts[text] ?? 0, count)
        // The slack lets a latecomer prove to be common.
        if texts.count > 2 * Self.textLimit { texts = Dictionary(uniqueKeysWithValues: commonestTexts) }
    }

    private mutating func compactIfDue() {
        guard buckets.count > 2 * sortedCount + 64 else { return }
        buckets = Self.compacted(buckets)
        sortedCount = buckets.count
    }

    private func clamped(_ number: Double) -> Double {
        number.isNaN ? least : Swift.min(Swift.max(number, least), greatest)
    }

    private static func compacted(_ buckets: [UInt64]) -> [UInt64] {
        var result: [UInt64] = []
        for bucket in buckets.sorted() {
            guard let last = result.last, last >> countBits == bucket >> countBits else {
                result.append(bucket)
                continue
            }
            let count = sum(Int(last) & countLimit, Int(bucket) & countLimit)
            result[result.count - 1] = (last >> countBits) << countBits | UInt64(count)
        }
        return result
    }

    private static func sum(_ first: Int, _ second: Int) -> Int { Swift.min(first + second, countLimit) }

    /// Keys are in the order of their numbers.
    private static func key(of number: Double) -> UInt64 {
        let magnitude = (abs(number).bitPattern + 1 << (droppedBits - 1)) >> droppedBits
        return number < 0 ? zeroKey - magnitude : zeroKey + magnitude
    }

    private static func number(ofKey key: UInt64) -> Double {
        key < zeroKey
            ? -Double(bitPattern: (zeroKey - key) << droppedBits) : Double(bitPattern: (key - zeroKey) << droppedBits)
    }
}

// A single number, which is what a phone mostly has for a series and a minute, takes ten bytes.
extension Summary: WireCodable {
    init(from reader: inout ByteReader) throws(WireError) {
        func count() throws(WireError) -> Int { Swift.min(Int(try reader.number()), Self.countLimit) }
        func number() throws(WireError) -> Double {
            let number = Double(bitPattern: try reader.word())
            guard number.isFinite else { throw WireError("a number is not finite") }
            return number
        }
        let numbers = try count()
        if numbers == 1 { add(try number()) }
        if numbers > 1 {
            numberCount = numbers
            least = try number()
            greatest = try number()
            scaledSum = try number()
            var key: UInt64 = 0
            for _ in 0..<(try reader.count()) {
                key = Swift.min(key + UInt64(try reader.number()), 2 * Self.zeroKey - 1)
                buckets.append(key << Self.countBits | UInt64(try count()))
            }
        }
        textCount = try count()
        guard textCount > 0 else { return }
        for _ in 0..<(try reader.count()) { note(try reader.text(), count: try count()) }
    }

    func write(to writer: inout ByteWriter) {
        writer.write(number: numberCount)
        if numberCount > 0 { writer.write(word: least.bitPattern) }
        if numberCount > 1 {
            writer.write(word: greatest.bitPattern)
            writer.write(word: scaledSum.bitPattern)
            let sorted = Self.compacted(buckets)
            writer.write(number: sorted.count)
            var key: UInt64 = 0
            for bucket in sorted {
                writer.write(number: bucket >> Self.countBits - key)
                writer.write(number: Int(bucket) & Self.countLimit)
                key = bucket >> Self.countBits
            }
        }
        writer.write(number: textCount)
        guard textCount > 0 else { return }
        writer.write(number: Swift.min(texts.count, Self.textLimit))
        for (text, count) in commonestTexts {
            writer.write(text)
            writer.write(number: count)
        }
    }
}
