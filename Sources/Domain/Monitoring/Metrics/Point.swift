/// One line of InfluxDB's line protocol, without its escapes. All its text is valid UTF-8.
struct Point: Equatable {
    typealias Text = ArraySlice<UInt8>

    struct Tag: Equatable {
        let key: Text
        let value: Text
    }

    struct Field: Equatable {
        let key: Text
        let value: Value
    }

    enum Value: Equatable {
        case float(Double)
        case integer(Int64)
        case unsigned(UInt64)
        case boolean(Bool)
        case string(Text)
    }

    var measurement: Text = []
    /// Sorted by key.
    var tags: [Tag] = []
    var fields: [Field] = []
    /// Since 1970.
    var nanoseconds: Int64?
    /// Where the measurement, and then the tags and fields, stand in the input.
    var measurementRange = 0..<0
    var contentRange = 0..<0
}

/// The unit of a batch's timestamps.
package struct Precision: Equatable, Sendable {
    package static let nanoseconds = Precision(nanoseconds: 1)

    let nanoseconds: Int64
}

extension Precision {
    /// Takes the names of both of InfluxDB's APIs.
    package init?(_ name: String) {
        switch name.lowercased() {
        case "n", "ns": nanoseconds = 1
        case "u", "us", "µ", "µs": nanoseconds = 1000
        case "ms": nanoseconds = 1_000_000
        case "s": nanoseconds = 1_000_000_000
        case "m": nanoseconds = 60_000_000_000
        case "h": nanoseconds = 3_600_000_000_000
        default: return nil
        }
    }
}

extension ArraySlice<UInt8> {
    var string: String { String(decoding: self, as: UTF8.self) }
}
