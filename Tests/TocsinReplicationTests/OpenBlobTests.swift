import Testing
import TocsinReplication

struct OpenBlobTests {
    @Test(arguments: [0, 1, 127, 128, 16383, 16384, 70000]) func aBlobOfUnknownLengthHasTheUsualBytes(count: Int) {
        let content = (0..<count).map { UInt8(truncatingIfNeeded: $0) }
        var whole = ByteWriter()
        whole.write("before")
        var gradual = whole
        whole.write(blob: content)
        let start = gradual.beginBlob()
        for byte in content { gradual.write(byte: byte) }
        gradual.endBlob(from: start)
        #expect(gradual.bytes == whole.bytes)
    }
}
