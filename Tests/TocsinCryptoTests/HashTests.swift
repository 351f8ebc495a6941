import Testing
import TocsinCrypto

struct HashTests {
    @Test func sha256MatchesThePublishedVectors() {
        #expect(Hex.encode(SHA256.hash([])) == "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855")
        let digest = SHA256.hash(Array("abc".utf8))
        #expect(Hex.encode(digest) == "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad")
    }

    @Test func hmacMatchesRFC4231ForShortAndLongKeys() {
        let short = HMAC.sha256(Array("what do ya want for nothing?".utf8), key: Array("Jefe".utf8))
        #expect(Hex.encode(short) == "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843")
        let message = Array("Test Using Larger Than Block-Size Key - Hash Key First".utf8)
        let long = HMAC.sha256(message, key: Array(repeating: 0xAA, count: 131))
        #expect(Hex.encode(long) == "60e431591ee0b67f0d8a26aacbf5b77f8e0bc6213728c5140546040f0ee37f54")
    }

    @Test func hmacOfALongMessageIsTheStandardOne() {
        let message = [UInt8](repeating: 0x61, count: 2000)
        let codes = [[], Array("Jefe".utf8), Array(repeating: 0xAA, count: 131)].map { key in
            Hex.encode(HMAC.sha256(message, key: key))
        }
        let expected = [
            "27327ee48086502e0640d056a24081e283f3828f3f1a57e35593c023167bee73",
            "873644604bacffdf471f4f4e6f7ff933f120b99f877059851e46a8853da32d62",
            "93038f5c3567daaaa9e90509e67fda7c1d1fbcc07bffe0a57d3460f8a41026cd",
        ]
        #expect(codes == expected)
    }

    @Test func hmacTakesAnEmptyKeyAndMessage() {
        let code = HMAC.sha256([], key: [])
        #expect(Hex.encode(code) == "b613679a0814d9ec772f95d778c35fc5ff1697c493715653c6c712144292c5ad")
    }

    @Test func secretsAreEqualOnlyInEveryByteAndInLength() {
        #expect(constantTimeEqual([], []) && constantTimeEqual([1, 2], [1, 2]))
        #expect(!constantTimeEqual([1, 2], [1, 3]) && !constantTimeEqual([1, 2], [1, 2, 0]))
    }

    @Test func randomBytesDoNotRepeat() {
        #expect(SecureRandom.bytes(0).isEmpty && SecureRandom.bytes(300).count == 300)
        #expect(SecureRandom.bytes(16) != SecureRandom.bytes(16))
    }

    @Test func aPasswordHashIsSaltedAndAcceptsOnlyItsPassword() throws {
        let hash = try PasswordHash.make("pass\0word")
        #expect(hash.hasPrefix("$argon2id$v=19$m=19456,t=2,p=1$"))
        #expect(try hash != PasswordHash.make("pass\0word"))
        #expect(PasswordHash.verify("pass\0word", against: hash))
        #expect(!PasswordHash.verify("pass", against: hash))
    }

    @Test(arguments: ["", "x", "$argon2id$v=19$m=19456,t=2,p=1$"])
    func aMalformedHashAcceptsNothing(hash: String) {
        #expect(!PasswordHash.verify("", against: hash))
    }
}
