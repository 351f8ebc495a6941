import Testing

@testable import TocsinHTTP

private let date = "Date: Sun, 06 Nov 1994 08:49:37 GMT\r\n"

private func encode(_ response: HTTPResponse, _ style: ReplyStyle = ReplyStyle(keepsAlive: true)) -> String {
    var encoder = ResponseEncoder()
    let (head, body) = encoder.encode(response, style: style, unixSeconds: 784_111_777)
    return String(decoding: head + body, as: UTF8.self)
}

struct ResponseEncoderTests {
    @Test func headersCannotSplitOrReframeAReply() {
        let headers = [("A", "b\r\n\r\nc\0é"), ("D\r\nE", "f"), ("content-length", "9"), ("Transfer-Encoding", "x")]
        let text = encode(HTTPResponse(status: 200, headers: headers, body: "hi".bytes))
        #expect(text == "HTTP/1.1 200 OK\r\n\(date)A: b    c é\r\nContent-Length: 2\r\n\r\nhi")
    }

    @Test(arguments: [204, 304])
    func aStatusWithoutABodyNeverGetsOne(status: Int) {
        #expect(encode(HTTPResponse(status: status, body: "hi".bytes)).hasSuffix("\(date)\r\n"))
    }

    @Test func aReplyToHeadKeepsTheLengthAndDropsTheBody() {
        let text = encode(HTTPResponse(status: 200, body: "hi".bytes), ReplyStyle(keepsAlive: true, omitsBody: true))
        #expect(text.hasSuffix("Content-Length: 2\r\n\r\n"))
    }

    @Test(arguments: [-1, 100, 600])
    func anImpossibleStatusIsAServerError(status: Int) {
        #expect(encode(HTTPResponse(status: status)).hasPrefix("HTTP/1.1 500 "))
    }
}
