import Foundation
import Testing
import TocsinModel

/// Foundation's coders are the oracle. Release 1.0.0 stored and hashed what they wrote.
struct JSONComparisonTests {
    private enum Sample: Codable, Equatable {
        case null
        case bool(Bool)
        case integer(Int64)
        case real(Double)
        case string(String)
        case array([Sample])
        case object([String: Sample])

        init(from decoder: any Decoder) throws {
            let value = try decoder.singleValueContainer()
            if value.decodeNil() {
                self = .null
            } else if let flag = try? value.decode(Bool.self) {
                self = .bool(flag)
            } else if let number = try? value.decode(Double.self) {
                self = .real(number)
            } else if let text = try? value.decode(String.self) {
                self = .string(text)
            } else if let elements = try? value.decode([Sample].self) {
                self = .array(elements)
            } else {
                self = .object(try value.decode([String: Sample].self))
            }
        }

        func encode(to encoder: any Encoder) throws {
            var value = encoder.singleValueContainer()
            switch self {
            case .null: try value.encodeNil()
            case .bool(let flag): try value.encode(flag)
            case .integer(let number): try value.encode(number)
            case .real(let number): try value.encode(number)
            case .string(let text): try value.encode(text)
            case .array(let elements): try value.encode(elements)
            case .object(let fields): try value.encode(fields)
            }
        }
    }

    private struct Samples {
        private static let scalars: [Unicode.Scalar] =
            (0...0xA0).map { Unicode.Scalar(UInt8($0)) } + "aAbB019_é€\u{2028}\u{2029}\u{202E}\u{FFFD}🔔".unicodeScalars

        var random: RepeatableGenerator

        mutating func number(in range: ClosedRange<Int>) -> Int { Int.random(in: range, using: &random) }
        mutating func pick(_ choices: String...) -> String { choices[number(in: 0...choices.count - 1)] }

        mutating func text() -> String {
            let scalars = (0..<number(in: 0...20)).map { _ in Self.scalars[number(in: 0...Self.scalars.count - 1)] }
            return String(String.UnicodeScalarView(scalars))
        }

        mutating func value(depth: Int = 0) -> Sample {
            // Some objects are large enough to be read through a table.
            let count = depth == 0 ? number(in: 0...40) : number(in: 0...3)
            switch number(in: depth == 0 ? 5...8 : depth < 3 ? 0...8 : 0...5) {
            case 0: return .null
            case 1: return .bool(number(in: 0...1) == 1)
            case 2: return .integer(Int64(truncatingIfNeeded: random.next()) >> number(in: 0...63))
            case 3: return .real(Double(bitPattern: random.next()))
            case 4: return .real(Double(number(in: -5000...5000)) / 8)
            case 5: return .string(text())
            case 6: return .array((0..<count).map { _ in value(depth: depth + 1) })
            default:
                let fields = (0..<count).map { _ in (text(), value(depth: depth + 1)) }
                return .object(Dictionary(fields) { first, _ in first })
            }
        }
    }

    private enum Shape: Codable, Equatable {
        case point
        case line(from: UInt8, to: Float?)
        case numbered([Int: String])
    }

    private func foundationBytes(_ value: some Encodable, _ formatting: JSONEncoder.OutputFormatting) throws -> Data {
        let encoder = JSONEncoder()
        encoder.outputFormatting = formatting
        encoder.nonConformingFloatEncodingStrategy = .convertToString(
            positiveInfinity: "Infinity", negativeInfinity: "-Infinity", nan: "NaN")
        return try encoder.encode(value)
    }

    private func storedByFirstRelease(_ value: some Encodable) throws -> [UInt8] {
        let json = String(decoding: try foundationBytes(value, [.sortedKeys, .withoutEscapingSlashes]), as: UTF8.self)
        let escapes: [Unicode.Scalar: String] = ["\u{85}": #"\u0085"#, "\u{2028}": #"\u2028"#, "\u{2029}": #"\u2029"#]
        return json.unicodeScalars.flatMap { (escapes[$0] ?? String($0)).utf8 }
    }

    private func expectSameReading<Value: Decodable & Equatable>(_ type: Value.Type, of json: String) {
        let expected = try? JSONDecoder().decode(type, from: Data(json.utf8))
        #expect((try? JSON.decode(type, from: Array(json.utf8))) == expected, "\(type) from \(json)")
    }

    @Test(arguments: [1, 2] as [UInt64]) func valuesAreWrittenAsTheFirstReleaseWroteThem(seed: UInt64) throws {
        var samples = Samples(random: RepeatableGenerator(state: seed))
        for _ in 0..<150 {
            let value = samples.value()
            #expect(JSON.encode(value) == (try storedByFirstRelease(value)), "\(value)")
        }
    }

    @Test func edgeNumbersAndSynthesizedShapesAreWrittenAsTheFirstReleaseWroteThem() throws {
        let reals: [Double] = [0, -0.0, 1, 100, 1e15, 1e16, 1e-5, 0.1, .leastNonzeroMagnitude, -.infinity, .nan]
        #expect(JSON.encode(reals) == (try storedByFirstRelease(reals)))
        let shapes: [Shape] = [
            .point, .line(from: 1, to: 0.1), .line(from: 255, to: nil), .numbered([10: "a", 9: "b"]),
        ]
        #expect(JSON.encode(shapes) == (try storedByFirstRelease(shapes)))
        #expect(try JSON.decode([Shape].self, from: JSON.encode(shapes)) == shapes)
    }

    @Test(arguments: [3, 4] as [UInt64]) func documentsAreReadAsFoundationReadsThem(seed: UInt64) throws {
        var samples = Samples(random: RepeatableGenerator(state: seed))
        for round in 0..<150 {
            let json = try foundationBytes(
                samples.value(), round % 2 == 0 ? [.sortedKeys, .prettyPrinted] : .sortedKeys)
            #expect(try JSON.decode(Sample.self, from: Array(json)) == JSONDecoder().decode(Sample.self, from: json))
        }
    }

    @Test func numbersAreReadAsFoundationReadsThem() throws {
        var samples = Samples(random: RepeatableGenerator(state: 5))
        for _ in 0..<1000 {
            let whole = samples.pick("0", "1", "25", "255", "256", "1000", "2147483648", "123456789012")
            let fraction = samples.pick("", "", ".0", ".5", ".250", ".000")
            let number =
                samples.pick("", "-") + whole + fraction + samples.pick("", "", "e0", "E1", "e+3", "e-1", "e-3", "e30")
            expectSameReading(Int64.self, of: number)
            expectSameReading(Int32.self, of: number)
            expectSameReading(UInt8.self, of: number)
            if Double(number) == 0 {
                // Foundation refuses a zero that has an exponent, such as 0e1, although it is valid.
                #expect(try JSON.decode(Double.self, from: Array(number.utf8)) == 0)
                #expect(try JSON.decode(Float.self, from: Array(number.utf8)) == 0)
            } else {
                expectSameReading(Double.self, of: number)
                expectSameReading(Float.self, of: number)
            }
        }
    }

    @Test(arguments: [
        #"{"a":1,"a":2}"#, #"{"\u0061":1,"a":2}"#, #"{"e\u0301":1,"é":2}"#, #"{"a":1,}"#, #"{,}"#, #"{"a":1,,}"#,
        #"{"a" 1}"#, #"{"a":+1}"#, #"{"a":.5}"#, #"{"a":nul}"#, "{'a':1}", "{\"a\":1}\u{C}",
    ])
    func oddObjectsAreReadAsFoundationReadsThem(json: String) {
        expectSameReading([String: Int].self, of: json)
    }
}
