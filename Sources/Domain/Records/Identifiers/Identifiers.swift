import TocsinCrypto
import TocsinModel
import TocsinReplication
import TocsinUnicode

/// SHA-256 of a purpose and some fields, each with its length, so that no two inputs run together.
package func derivedHash(_ purpose: String, _ fields: [UInt8]...) -> [UInt8] {
    var writer = ByteWriter(capacity: fields.reduce(32) { $0 + 4 + $1.count })
    writer.write(purpose)
    for field in fields { writer.write(blob: field) }
    return SHA256.hash(writer.bytes)
}

/// Derived from the name, so that two sides of a network partition make the same user.
package struct UserID: RecordOwner, Comparable, CustomStringConvertible, WireCodable {
    package let scope: Scope

    /// The user whom a scope belongs to.
    package init(_ scope: Scope) { self.scope = scope.owner }
    package init(from reader: inout ByteReader) throws(WireError) { self.init(try Scope(from: &reader)) }
    package func write(to writer: inout ByteWriter) { writer.write(scope) }

    /// The scope of one of the user's items, which is named by the first six of these bytes.
    func itemScope(_ item: [UInt8]) -> Scope { Scope(bytes: Array(scope.bytes.prefix(Scope.ownerByteCount)) + item) }

    /// A name's next generation begins when the last is deleted, and inherits nothing from it.
    package init(name: Name, generation: Int) {
        self.init(Scope(bytes: derivedHash("user", Array(name.folded.utf8), Array(String(generation).utf8))))
    }

    /// A provider's user, whose id can never be that of a name.
    package init(issuer: String, subject: String, generation: Int) {
        let hash = derivedHash("subject", Array(issuer.utf8), Array(subject.utf8), Array(String(generation).utf8))
        self.init(Scope(bytes: hash))
    }

    package init?(_ text: String) {
        guard let bytes = identifierBytes(text, prefix: "us_", count: Scope.ownerByteCount) else { return nil }
        self.init(Scope(bytes: bytes))
    }

    package var description: String { "us_" + Hex.encode(Array(scope.bytes.prefix(Scope.ownerByteCount))) }
    package static func < (left: Self, right: Self) -> Bool { left.scope < right.scope }
}

/// A team is an owner that cannot sign in. Its id is derived from its name, and picks its shard, as a user's does.
package struct TeamID: RecordOwner, RecordName, Comparable, CustomStringConvertible, WireCodable {
    package let scope: Scope

    package init(_ scope: Scope) { self.scope = scope.owner }

    package init(name: Name, generation: Int) {
        self.init(Scope(bytes: derivedHash("team", Array(name.folded.utf8), Array(String(generation).utf8))))
    }

    package init?(_ text: String) {
        guard let bytes = identifierBytes(text, prefix: "tm_", count: Scope.ownerByteCount) else { return nil }
        self.init(Scope(bytes: bytes))
    }

    package init?(recordName: String) { self.init(recordName) }
    package init(from reader: inout ByteReader) throws(WireError) { self.init(try Scope(from: &reader)) }
    package func write(to writer: inout ByteWriter) { writer.write(scope) }

    /// The team as the owner of topics, tokens and metrics.
    package var owner: UserID { UserID(scope) }
    package var description: String { "tm_" + Hex.encode(Array(scope.bytes.prefix(Scope.ownerByteCount))) }
    package var recordName: String { description }

    package static func < (left: Self, right: Self) -> Bool { left.scope < right.scope }
}

/// Begins with the id of the owner who made it, and so tells its shard.
package struct TopicID: RecordOwner, Comparable, CustomStringConvertible, WireCodable {
    package let scope: Scope

    package init(_ scope: Scope) { self.scope = scope }

    package init(owner: UserID, name: Name, generation: Int) {
        let hash = derivedHash("topic", owner.scope.bytes, Array(name.folded.utf8), Array(String(generation).utf8))
        // The set bit keeps a topic's scope from ever being its owner's.
        scope = owner.itemScope([hash[0] | 0x80] + hash[1...])
    }

    package init?(_ text: String) {
        guard let bytes = identifierBytes(text, prefix: "tp_", count: Scope.byteCount) else { return nil }
        scope = Scope(bytes: bytes)
    }

    package init(from reader: inout ByteReader) throws(WireError) { scope = try reader.read() }
    package func write(to writer: inout ByteWriter) { writer.write(scope) }

    package static func < (left: Self, right: Self) -> Bool { left.scope < right.scope }

    /// False for a scope that is a user's or a member's.
    package var isWellFormed: Bool { scope.itemPrefix & 0x80 != 0 }
    package var owner: UserID { UserID(scope) }
    package var description: String { Hex.encode(scope.bytes, after: "tp_") }
}

private func identifierBytes(_ text: String, prefix: String, count: Int) -> [UInt8]? {
    guard text.utf8.count == prefix.utf8.count + 2 * count, text.hasPrefix(prefix) else { return nil }
    return Hex.decode(String(text.dropFirst(prefix.count)))
}

package enum Base62 {
    private static let alphabet = Array("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz".utf8)

    /// The last `count` digits of a number.
    package static func digits(of number: UInt128, count: Int) -> String {
        String(unsafeUninitializedCapacity: count) { digits in
            var rest = number
            for index in (0..<count).reversed() {
                // Most numbers fit in one word, and dividing two takes several times as long.
                let quotient = UInt64(exactly: rest).map { UInt128($0 / 62) } ?? rest / 62
                digits[index] = alphabet[Int(truncatingIfNeeded: rest &- quotient &* 62)]
                rest = quotient
            }
            return count
        }
    }

    /// Up to 15 digits, spread evenly if the first 16 bytes are.
    package static func digits(from bytes: [UInt8], count: Int) -> String {
        digits(of: bytes.prefix(16).reduce(0) { $0 << 8 | UInt128($1) }, count: count)
    }
}
