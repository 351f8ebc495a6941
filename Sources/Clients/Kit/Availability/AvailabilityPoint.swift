import Foundation
import TocsinModel

/// How one request went.
public struct RequestOutcome: Hashable, Sendable, ExpressibleByStringLiteral {
    /// The value of the field `outcome`.
    public let name: String

    public init(stringLiteral name: String) { self.name = name }

    public static let ok: RequestOutcome = "ok"
    /// The reply was a success, and its body could not be read.
    public static let parseFailure: RequestOutcome = "parse"

    /// `ok` below 400, and otherwise such as `http_503`.
    public init(status: Int) { name = status < 400 ? Self.ok.name : "http_\(status)" }

    /// One of `timeout`, `offline`, `dns`, `connect`, `tls`, `parse` and `network`.
    public init(error: any Error) {
        switch (error as? URLError)?.code {
        case .timedOut: name = "timeout"
        case .notConnectedToInternet, .dataNotAllowed, .internationalRoamingOff: name = "offline"
        case .cannotFindHost, .dnsLookupFailed: name = "dns"
        case .cannotConnectToHost: name = "connect"
        case .secureConnectionFailed, .serverCertificateUntrusted, .serverCertificateHasBadDate,
            .serverCertificateHasUnknownRoot, .serverCertificateNotYetValid, .clientCertificateRejected:
            name = "tls"
        default: name = error is DecodingError ? Self.parseFailure.name : "network"
        }
    }
}

/// One request as a line of InfluxDB's line protocol.
struct AvailabilityPoint {
    /// The longest name or value, because a server limits the text of a series.
    static let textByteLimit = 200

    let measurement: String
    let tags: [String: String]
    let duration: Duration
    let outcome: RequestOutcome
    let nanoseconds: Int64

    var line: String {
        let pairs = tags.filter { !$0.key.isEmpty && !$0.value.isEmpty }.sorted { $0.key < $1.key }.map {
            "," + Self.escape($0.key, at: ",= ") + "=" + Self.escape($0.value, at: ",= ")
        }
        // A line that begins with # is a comment.
        let name = Self.escape(measurement, at: ", ")
        let series =
            (name.utf8.first == UInt8(ascii: "#")
                ? "%23" + name.unicodeScalars.dropFirst().map(String.init).joined() : name) + pairs.joined()
        let seconds = (max(duration, .zero) / .microseconds(1)).rounded() / 1e6
        return "\(series) duration=\(seconds),outcome=\"\(Self.escape(outcome.name, at: "\""))\" \(nanoseconds)\n"
    }

    /// The URL's path with `:id` for each segment that looks like an id, since each distinct path makes a series.
    static func path(of url: URL) -> String {
        let segments = url.path(percentEncoded: false).split(separator: "/").map { segment in
            let digitCount = segment.count(where: \.isNumber)
            let isID =
                digitCount == segment.count || digitCount >= 4
                || digitCount > 0 && segment.count >= 12 && !segment.contains { "-_.".contains($0) }
            return isID || segment.contains("@") ? ":id" : segment
        }
        return "/" + segments.joined(separator: "/")
    }

    /// The protocol has no way to write a line break in a name, and its readers differ on backslashes. So control
    /// characters and backslashes are percent-encoded.
    private static func escape(_ text: String, at special: String) -> String {
        var result = String.UnicodeScalarView()
        var room = textByteLimit
        for scalar in text.unicodeScalars {
            let isEncoded = scalar.value < 0x20 || scalar.value == 0x7F || scalar == "\\"
            let piece =
                isEncoded
                ? UInt8(scalar.value).percentEncoded
                : (special.unicodeScalars.contains(scalar) ? "\\" : "") + String(scalar)
            room -= piece.utf8.count
            guard room >= 0 else { break }
            result += piece.unicodeScalars
        }
        return String(result)
    }
}
