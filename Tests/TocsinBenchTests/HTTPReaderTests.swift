import Testing

@testable import TocsinBench

struct HTTPReaderTests {
    @Test(arguments: [1, 2, 7, 1_000]) func stampsAreFoundHoweverTheRepliesAreCut(pieceSize: Int) throws {
        let text =
            "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\na\r\n~~00000007\r\n8\r\n0000002a\r\n0\r\n\r\n"
            + "HTTP/1.1 503 Busy\r\ncontent-length: 17\r\n\r\n~0000000700000001"
        let bytes = Array(text.utf8)
        var reader = HTTPReader()
        var scanner = MarkerScanner()
        var markers = [Marker]()
        var statuses = [Int]()
        for start in stride(from: 0, to: bytes.count, by: pieceSize) {
            let piece = Array(bytes[start...].prefix(pieceSize))
            var index = 0
            while try reader.read(
                piece.span, at: &index, body: { _, body in scanner.scan(body) { markers.append($0) } })
            {
                statuses.append(reader.number)
            }
        }
        #expect(statuses == [200, 503])
        #expect(markers == [Marker(run: 7, number: 42), Marker(run: 7, number: 1)])
    }
}
