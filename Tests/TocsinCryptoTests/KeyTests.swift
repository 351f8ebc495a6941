import Testing
import TocsinCrypto

struct KeyTests {
    @Test func aKeySurvivesItsRawForm() throws {
        let (key, peer) = (P256PrivateKey(), P256PrivateKey())
        let copy = try P256PrivateKey(rawBytes: key.rawBytes)
        #expect(copy.publicKey == key.publicKey)
        #expect(
            try copy.sharedSecret(with: P256PublicKey(peer.publicKey))
                == peer.sharedSecret(with: P256PublicKey(key.publicKey)))
    }

    @Test func aSignatureKeepsItsLeadingZeros() throws {
        let key = P256PrivateKey()
        #expect(try (0..<1_000).allSatisfy { _ in try key.signES256([1]).count == 64 })
    }

    @Test func whatIsNoKeyIsRefused() {
        var offCurve = P256PrivateKey().publicKey
        offCurve[64] ^= 1
        for bytes in [offCurve, [], [0], [4] + [UInt8](repeating: 0, count: 64)] {
            #expect(throws: CryptoError.self) { try P256PublicKey(bytes) }
        }
        for bytes in [[], [UInt8](repeating: 0, count: 32), [UInt8](repeating: 0xFF, count: 32)] {
            #expect(throws: CryptoError.self) { try P256PrivateKey(rawBytes: bytes) }
        }
        #expect(throws: CryptoError.self) { try P256PrivateKey(pem: "") }
        #expect(throws: CryptoError.self) { try RSAPrivateKey(pem: "not a key") }
    }
}
