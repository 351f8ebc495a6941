import TocsinCrypto
import TocsinEventLoop
import TocsinModel
import TocsinRecords

/// The keys by which push services know this cluster. A subscription works only with the one that it was made with.
///
/// There is one, unless nodes that could not reach each other were each asked for the first.
@CoreActor
package final class VAPIDKeys {
    private static let purpose = "vapid"

    private let stored: ClusterKeys
    private var byPublicKey: [[UInt8]: P256PrivateKey] = [:]
    private var publicKeys: [[UInt8]: [UInt8]] = [:]

    package init(_ stored: ClusterKeys) { self.stored = stored }

    /// The key for new subscriptions, made now if the cluster has none.
    package func currentPublicKey() async throws(Problem) -> [UInt8] {
        guard let key = load(try await stored.current(for: Self.purpose) { P256PrivateKey().rawBytes }) else {
            throw Problem(status: 500, code: "internal", detail: "The stored Web Push key is damaged.")
        }
        return key
    }

    func privateKey(for publicKey: [UInt8]) -> P256PrivateKey? {
        if byPublicKey[publicKey] == nil {
            for rawBytes in stored.all(for: Self.purpose) { _ = load(rawBytes) }
        }
        return byPublicKey[publicKey]
    }

    /// Returns the public key.
    private func load(_ rawBytes: [UInt8]) -> [UInt8]? {
        if publicKeys[rawBytes] == nil, let key = try? P256PrivateKey(rawBytes: rawBytes) {
            publicKeys[rawBytes] = key.publicKey
            byPublicKey[key.publicKey] = key
        }
        return publicKeys[rawBytes]
    }
}
