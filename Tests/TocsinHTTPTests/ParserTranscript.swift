@testable import TocsinHTTP

/// Everything that a parser makes of some input.
struct ParserTranscript: Equatable {
    var events: [RequestParser.Event] = []
    var refusal: HTTPRefusal?
    var progress: RequestParser.Progress?

    init(_ bytes: [UInt8], limits: HTTPLimits = HTTPLimits(), pieceSize: () -> Int = { .max }) {
        var parser = RequestParser()
        var rest = bytes[...]
        do {
            while !rest.isEmpty {
                let piece = Array(rest.prefix(pieceSize()))
                rest = rest.dropFirst(piece.count)
                parser.append(piece.span)
                while let event = try parser.next(limits: limits) { events.append(event) }
            }
            progress = parser.progress
        } catch {
            refusal = error
        }
    }

    var requests: [HTTPRequest] {
        events.compactMap { if case .request(let request, _) = $0 { request } else { nil } }
    }

    var styles: [ReplyStyle] {
        events.compactMap { if case .request(_, let style) = $0 { style } else { nil } }
    }
}

extension String {
    var bytes: [UInt8] { Array(utf8) }
}

func limits(_ change: (inout HTTPLimits) -> Void) -> HTTPLimits {
    var limits = HTTPLimits()
    change(&limits)
    return limits
}

func get(_ path: String, _ headers: String = "") -> String {
    "GET \(path) HTTP/1.1\r\nHost: a\r\n\(headers)\r\n"
}

func post(_ headers: String, _ body: String = "", to path: String = "/") -> String {
    "POST \(path) HTTP/1.1\r\nHost: a\r\n\(headers)\r\n\r\n\(body)"
}

func chunked(_ body: String) -> String {
    post("Transfer-Encoding: chunked", body)
}
