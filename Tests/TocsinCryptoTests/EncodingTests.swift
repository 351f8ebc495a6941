import Foundation
import Testing
import TocsinCrypto

struct EncodingTests {
    @Test func everyLengthRoundTripsAndAgreesWithFoundation() {
        for count in 0...300 {
            let bytes = (0..<count).map { UInt8(truncatingIfNeeded: $0 * 167 + count) }
            let text = Base64.encode(bytes)
            #expect(text == Data(bytes).base64EncodedString())
            #expect(Base64.decode(text) == bytes)
            #expect(Base64.decode(text.filter { $0 != "=" }) == bytes)
            #expect(Base64.decodeURL(Base64.encodeURL(bytes)) == bytes)
            #expect(Hex.decode(Hex.encode(bytes)) == bytes)
            #expect(Hex.decode(Hex.encode(bytes).uppercased()) == bytes)
            #expect(Hex.isValid(Hex.encode(bytes)) && Hex.isValid(Hex.encode(bytes).uppercased()))
        }
    }

    @Test func theStandardFormIgnoresTheSpareBitsOfItsLastDigit() {
        #expect(Base64.decode("Zh==") == Array("f".utf8) && Base64.decode("Zm9") == Array("fo".utf8))
    }

    @Test func theURLAlphabetNeedsNoEscaping() {
        #expect(Base64.encodeURL([0xFB, 0xFF]) == "-_8")
    }

    @Test(arguments: ["Z", "Zg=", "Z===", "====", "Zg==Zg==", "Zm9v\n", "-_8=", "Zé==", "Zmé", "Zm\0v"])
    func malformedBase64IsRefused(text: String) {
        #expect(Base64.decode(text) == nil)
    }

    @Test(arguments: ["Zh", "Zm9", "Zg==", "+/8", "A", "Zmé"])
    func theURLFormHasOneSpelling(text: String) {
        #expect(Base64.decodeURL(text) == nil)
    }

    @Test(arguments: ["0", "0g", "+1", "0x00", "é"])
    func malformedHexIsRefused(text: String) {
        #expect(Hex.decode(text) == nil && !Hex.isValid(text))
    }
}
