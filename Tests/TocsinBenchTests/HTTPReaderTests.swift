import Testing

@testable import TocsinBench

struct HTTPReaderTests {
    @Test(arguments: [1, 2, 7, 1_000]) func stampsAreFoundHoweverTheRepliesAreCut(pieceSize: Int) throws {
        let text =
            "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\na\r\n~~aaaaaaah\r\n8\r\naaaaaack\r\n0\r\n\r\n"
            + "HTTP/1.1 503 Busy\r\ncontent-length: 17\r\n\r\n~aaaaaaahaaaaaaab"
            + "HTTP/1.1 200 OK\r\n\r\n~aaaaaaahaaaaaaac\n"
        let bytes = Array(text.utf8)
        var reader = HTTPReader()
        var scanner = MarkerScanner()
        var markers = [Marker]()
        var statuses = [Int]()
        for start in stride(from: 0, to: bytes.count, by: pieceSize) {
            let piece = Array(bytes[start...].prefix(pieceSize))
            var index = 0
            while index < piece.count {
                let isComplete = try reader.read(piece.span, at: &index) { _, body in
                    var position = 0
                    while let marker = scanner.next(in: body, at: &position) { markers.append(marker) }
                }
                if isComplete { statuses.append(reader.number) }
            }
        }
        #expect(statuses == [200, 503])
        #expect(markers == [42, 1, 2].map { Marker(run: 7, number: $0) })
    }
}
