@testable import TocsinHTTP

extension FuzzTarget {
    static let http = FuzzTarget(
        name: "http",
        texts: [
            "GET /a/%E2%9C%93?c=1+2&d HTTP/1.1\r\nHost: a\r\nAccept: */*\r\n\r\nHEAD http://b/ HTTP/1.0\r\n\r\n",
            "POST /a HTTP/1.1\r\nHost: a\r\nExpect: 100-continue\r\nContent-Length: 2\r\nConnection: close\r\n\r\nhi",
            "PUT /a HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n2;x=y\r\nhi\r\n0\r\nSum: 1\r\n\r\n",
        ]
    ) { input in
        let whole = Requests([input])
        try require(whole == Requests(input.pieces), "the outcome does not depend on how the input is split")
        for case .request(let request, _) in whole.events {
            try require(request.body.count <= Requests.limits.bodyBytes, "a body is within the limit")
            try require(request.headers["accept"]?.utf8.contains(0x0A) != true, "a header's value is one line")
            _ = request.query["c"]
        }
        return !whole.events.isEmpty
    }

    static let webSocket = FuzzTarget(
        name: "websocket",
        seeds: [
            [0x81, 0x82, 1, 2, 3, 4, 0x69, 0x6B, 0x89, 0x81, 1, 2, 3, 4, 9],
            [0x02, 0xFE, 0, 126, 0, 0, 0, 0] + [UInt8](repeating: 7, count: 126) + [0x80, 0x80, 0, 0, 0, 0]
                + [0x88, 0x84, 0, 0, 0, 0, 0x03, 0xE8, 0xC3, 0xA9],
        ]
    ) { input in
        let whole = try Frames([input])
        try require(whole == Frames(input.pieces), "the outcome does not depend on how the input is split")
        return !whole.events.isEmpty
    }
}

private struct Requests: Equatable {
    /// Small, so that short inputs reach them.
    static let limits = {
        var limits = HTTPLimits()
        (limits.headerBytes, limits.headerCount, limits.bodyBytes) = (400, 12, 200)
        return limits
    }()

    var events: [RequestParser.Event] = []
    var refusal: HTTPRefusal?

    init(_ pieces: [[UInt8]]) {
        var parser = RequestParser()
        do {
            for piece in pieces {
                parser.append(piece.span)
                while let event = try parser.next(limits: Self.limits) { events.append(event) }
            }
        } catch {
            refusal = error
        }
    }
}

private struct Frames: Equatable {
    var events: [WebSocketReader.Event] = []
    var closeCode: UInt16?

    init(_ pieces: [[UInt8]]) throws {
        var reader = WebSocketReader()
        for piece in pieces {
            var offset = 0
            do {
                while let event = try reader.next(in: piece.span, at: &offset, messageLimit: 300) {
                    events.append(event)
                    if case .close = event { return }
                }
            } catch {
                closeCode = error.code
                return
            }
            try require(reader.heldByteCount < 125, "no more than a control frame is held")
        }
    }
}
