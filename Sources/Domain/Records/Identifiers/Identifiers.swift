import TocsinCrypto
import TocsinModel
import TocsinReplication
import TocsinUnicode

/// A user's or a topic's name: as it was typed, and as it is compared.
package struct Name {
    static let characterLimit = 128
    static let byteLimit = 4096

    package let text: String
    package let folded: String

    package init(_ typed: String, of what: String) throws(Problem) {
        text = typed.withoutOuterSpaces
        guard text.utf8.count <= Self.byteLimit, text.count <= Self.characterLimit else {
            throw .invalid("name", "The name of a \(what) may have at most \(Self.characterLimit) characters.")
        }
        folded = text.folded.withoutOuterSpaces
        guard !folded.isEmpty else { throw .invalid("name", "The name of a \(what) cannot be empty.") }
    }
}

/// SHA-256 of a purpose and some fields, each with its length, so that no two inputs run together.
package func derivedHash(_ purpose: String, _ fields: [UInt8]...) -> [UInt8] {
    var writer = ByteWriter()
    writer.write(purpose)
    for field in fields { writer.write(blob: field) }
    return SHA256.hash(writer.bytes)
}

/// Derived from the name, so that two sides of a network partition make the same user.
package struct UserID: Hashable, Comparable, Sendable, CustomStringConvertible {
    package let scope: Scope

    package init(owning scope: Scope) { self.scope = scope.owner }

    /// A name's next generation begins when the last is deleted, and inherits nothing from it.
    init(name: Name, generation: Int) {
        self.init(owning: Scope(bytes: derivedHash("user", Array(name.folded.utf8), Array(String(generation).utf8))))
    }

    /// A provider's user, whose id can never be that of a name.
    init(issuer: String, subject: String, generation: Int) {
        let hash = derivedHash("subject", Array(issuer.utf8), Array(subject.utf8), Array(String(generation).utf8))
        self.init(owning: Scope(bytes: hash))
    }

    init?(_ text: String) {
        guard let bytes = identifierBytes(text, prefix: "us_", count: Scope.ownerByteCount) else { return nil }
        self.init(owning: Scope(bytes: bytes))
    }

    package var description: String { "us_" + Hex.encode(Array(scope.bytes.prefix(Scope.ownerByteCount))) }
    package static func < (left: Self, right: Self) -> Bool { left.scope < right.scope }
}

/// Begins with its owner's id, and so tells its shard.
package struct TopicID: Hashable, Sendable, CustomStringConvertible, WireCodable {
    package let scope: Scope

    package init(_ scope: Scope) { self.scope = scope }

    init(owner: UserID, name: Name, generation: Int) {
        let hash = derivedHash("topic", owner.scope.bytes, Array(name.folded.utf8), Array(String(generation).utf8))
        // The set bit keeps a topic's scope from ever being its owner's.
        scope = Scope(bytes: Array(owner.scope.bytes.prefix(Scope.ownerByteCount) + [hash[0] | 0x80] + hash[1...]))
    }

    init?(_ text: String) {
        guard let bytes = identifierBytes(text, prefix: "tp_", count: Scope.byteCount) else { return nil }
        scope = Scope(bytes: bytes)
    }

    package init(from reader: inout ByteReader) throws(WireError) { scope = try reader.read() }
    package func write(to writer: inout ByteWriter) { writer.write(scope) }

    /// Where a user's own records about the topic are. A member's are in the member's shard, and so go when they do.
    func scope(of user: UserID) -> Scope {
        guard user != owner else { return scope }
        let hash = derivedHash("member", scope.bytes)
        // The first two bits keep it from being a topic's scope or the user's.
        return Scope(bytes: Array(user.scope.bytes.prefix(Scope.ownerByteCount) + [hash[0] & 0x3F | 0x40] + hash[1...]))
    }

    /// False for a scope that is a user's or a member's.
    var isWellFormed: Bool { scope.itemPrefix & 0x80 != 0 }
    package var owner: UserID { UserID(owning: scope) }
    package var description: String { Hex.encode(scope.bytes, after: "tp_") }
}

private func identifierBytes(_ text: String, prefix: String, count: Int) -> [UInt8]? {
    guard text.utf8.count == prefix.utf8.count + 2 * count, text.hasPrefix(prefix) else { return nil }
    return Hex.decode(String(text.dropFirst(prefix.count)))
}

package enum Base62 {
    private static let alphabet = Array("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz".utf8)

    /// The last `count` digits of a number.
    static func digits(of number: UInt128, count: Int) -> String {
        String(unsafeUninitializedCapacity: count) { digits in
            var rest = number
            for index in (0..<count).reversed() {
                digits[index] = alphabet[Int(rest % 62)]
                rest /= 62
            }
            return count
        }
    }

    /// Up to 15 digits, spread evenly if the first 16 bytes are.
    package static func digits(from bytes: [UInt8], count: Int) -> String {
        digits(of: bytes.prefix(16).reduce(0) { $0 << 8 | UInt128($1) }, count: count)
    }
}
