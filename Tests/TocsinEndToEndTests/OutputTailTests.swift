import Testing

@testable import tocsin

/// What `tocsin run` reports of a job's output, without a process.
struct OutputTailTests {
    @Test(arguments: [10, 1000, 10_000], [333, 1 << 20])
    func aMarkedStreamIsTextHoweverLongAndBesideAnUnmarkedOne(lineCount: Int, readSize: Int) {
        let log = (1...lineCount).map { "Größe \($0)\n" }.joined()
        let utf16 = ("\u{FEFF}" + log).utf16.flatMap { [UInt8($0 & 0xFF), UInt8($0 >> 8)] }
        var tail = OutputTail(streamCount: 2)
        for start in stride(from: 0, to: utf16.count, by: readSize) {
            tail.add(utf16[start...].prefix(readSize), toStream: 0)
        }
        tail.add(ArraySlice("failed".utf8), toStream: 1)
        #expect(tail.bytes == Array((log + "failed").utf8.suffix(4096)))
    }

    @Test func unmarkedStreamsKeepTheOrderOfWriting() {
        var tail = OutputTail(streamCount: 2)
        for (text, stream) in [("a", 0), ("b", 1), ("c", 0)] { tail.add(ArraySlice(text.utf8), toStream: stream) }
        #expect(tail.bytes == Array("abc".utf8))
    }
}
