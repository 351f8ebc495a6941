import FoundationEssentials
import TocsinEventLoop

/// The machine's wall clock, plus the milliseconds in a file, by which a drill skews one node's clock without root.
@CoreActor
final class WallClock {
    private static let rereadInterval = Duration.milliseconds(100)
    /// Twenty years. A file that is missing, or holds more or something else, means no offset.
    private static let greatestOffset: UInt64 = 20 * 365 * 86_400_000

    private let offsetFile: String?
    private var offset: Int64 = 0
    private var nextReading = Duration.zero

    init(offsetFile: String?) {
        self.offsetFile = offsetFile
    }

    /// The time since 1970, with the offset added.
    var milliseconds: Int64 {
        if let offsetFile, SystemClock.monotonic >= nextReading {
            nextReading = SystemClock.monotonic + Self.rereadInterval
            let text = String(decoding: FileManager.default.contents(atPath: offsetFile) ?? Data(), as: UTF8.self)
            offset =
                Int64(text.filter { !$0.isWhitespace }).flatMap { $0.magnitude <= Self.greatestOffset ? $0 : nil } ?? 0
        }
        return SystemClock.wallMilliseconds + offset
    }
}
