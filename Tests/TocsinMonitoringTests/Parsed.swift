import TocsinText

@testable import TocsinMonitoring

/// All that the parser makes of some bytes.
struct Parsed {
    var points: [Point] = []
    var faults: [String] = []

    init(_ bytes: some Sequence<UInt8>, precision: Precision = .nanoseconds) {
        var (parser, point) = (LineParser(DecodedText(Array(bytes)).utf8, precision: precision), Point())
        while true {
            do {
                guard try parser.read(into: &point) else { return }
                points.append(point)
            } catch {
                faults.append(error.reason)
            }
        }
    }
}
