import TocsinMessaging
import TocsinModel
import TocsinReplication
import TocsinUnicode

/// What a job tells its check.
package struct Ping: Equatable, Sendable {
    package enum Signal: Equatable, Sendable {
        case start, success, failure
        case exit(status: UInt8)

        /// Reads what follows a ping URL.
        package init(_ text: String) throws(Problem) {
            guard let signal = ["start": Self.start, "fail": .failure][text.lowercased()] ?? UInt8(text).map(Self.exit)
            else {
                throw .invalid("parameter", "A ping URL may end in /start, /fail or an exit status from 0 to 255.")
            }
            self = signal
        }

        var kind: RecordKind {
            switch self {
            case .start: .checkStart
            case .success, .exit(status: 0): .checkSuccess
            case .failure, .exit: .checkFailure
            }
        }
    }

    package static let outputByteLimit = 4096
    static let runByteLimit = 64

    let signal: Signal
    /// Ties an end to its start. It may be empty.
    let run: String
    var durationMilliseconds: Int64?
    let output: String

    /// The end of `output` is kept, and a start keeps none.
    package init(_ signal: Signal, run: String = "", durationMilliseconds: Int64? = nil, output: String = "") {
        self.signal = signal
        self.run = run.cut(toByteCount: Self.runByteLimit)
        self.durationMilliseconds = durationMilliseconds
        let tail = output.utf8.suffix(signal == .start ? 0 : Self.outputByteLimit).drop(while: UTF8.isContinuation)
        self.output = String(decoding: tail, as: UTF8.self)
    }

    var exitStatus: Int? { if case .exit(let status) = signal { Int(status) } else { nil } }
}

/// The value of a ping's record.
struct StoredPing: Equatable, Sendable, WireCodable {
    /// The check's. A ping from before its name was used again does not count.
    let generation: Int64
    /// Apart from the stamp, which a clock that was once ahead would keep ahead.
    let time: UnixMilliseconds
    let run: String
    let exitStatus: Int?
    let durationMilliseconds: Int64?
    let output: String
    /// The record's.
    var stamp = Stamp.zero

    init(_ ping: Ping, generation: Int64, at time: UnixMilliseconds) {
        (self.generation, self.time, run) = (generation, time, ping.run)
        (exitStatus, durationMilliseconds, output) = (ping.exitStatus, ping.durationMilliseconds, ping.output)
    }

    init(from reader: inout ByteReader) throws(WireError) {
        (generation, time, run) = (try reader.number(), try reader.number(), try reader.text())
        exitStatus = try reader.flag() ? Int(try reader.number()) : nil
        durationMilliseconds = try reader.flag() ? try reader.number() : nil
        output = try reader.text()
    }

    func write(to writer: inout ByteWriter) {
        writer.write(number: generation)
        writer.write(number: time)
        writer.write(run)
        for number in [exitStatus.map(Int64.init), durationMilliseconds] {
            writer.write(number != nil)
            if let number { writer.write(number: number) }
        }
        writer.write(output)
    }
}
