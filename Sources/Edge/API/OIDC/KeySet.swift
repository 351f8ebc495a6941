import TocsinCrypto

/// The keys in a provider's JWKS document that can check a signature. The others are passed over.
struct KeySet: Decodable, Equatable {
    static let keyLimit = 100

    private struct Description: Decodable, Equatable {
        let kty, kid, use, alg, n, e, crv, x, y: String?

        var key: JWSPublicKey? {
            func number(_ text: String?) -> [UInt8] {
                text.flatMap { Base64.decodeURL($0.filter { $0 != "=" }) ?? Base64.decode($0) } ?? []
            }
            var key: JWSPublicKey?
            if kty == "RSA" { key = try? JWSPublicKey(modulus: number(n), exponent: number(e)) }
            if kty == "EC", crv == "P-256" { key = try? JWSPublicKey(x: number(x), y: number(y)) }
            guard let key, use == nil || use == "sig", alg == nil || alg == key.algorithm else { return nil }
            return key
        }
    }

    private struct Entry: Decodable {
        let description: Description?

        init(from decoder: any Decoder) { description = try? Description(from: decoder) }
    }

    private enum CodingKeys: CodingKey { case keys }

    private var descriptions: [Description] = []
    private var keys: [JWSPublicKey] = []

    var isEmpty: Bool { keys.isEmpty }

    init(from decoder: any Decoder) throws {
        let entries = try decoder.container(keyedBy: CodingKeys.self).decode([Entry].self, forKey: .keys)
        for description in entries.compactMap(\.description) where keys.count < Self.keyLimit {
            guard let key = description.key else { continue }
            descriptions.append(description)
            keys.append(key)
        }
    }

    /// A token that names no key has one only where there is no choice.
    func key(for token: JWT) -> JWSPublicKey? {
        let fitting = keys.indices.filter {
            keys[$0].algorithm == token.algorithm && (token.keyID == nil || descriptions[$0].kid == token.keyID)
        }
        return token.keyID != nil || fitting.count == 1 ? fitting.first.map { keys[$0] } : nil
    }

    func verifies(_ token: JWT) -> Bool {
        key(for: token)?.hasSigned(token.signedBytes, signature: token.signature) ?? false
    }

    static func == (left: KeySet, right: KeySet) -> Bool { left.descriptions == right.descriptions }
}
