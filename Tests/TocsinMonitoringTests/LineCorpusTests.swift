import Foundation
import Testing

@testable import TocsinMonitoring

/// InfluxData's conformance cases (github.com/influxdata/line-protocol-corpus, MIT), which are not part of this project.
struct LineCorpusTests {
    private struct Text: Decodable {
        let bytes: ArraySlice<UInt8>

        init(from decoder: any Decoder) throws {
            let container = try decoder.singleValueContainer()
            let plain = try? container.decode(String.self)
            let binary = plain == nil ? try container.decode([String: Data].self)["binary"] : nil
            bytes = ArraySlice(binary ?? Data((plain ?? "").utf8))
        }
    }

    private struct Value: Decodable {
        var int: Int64?
        var uint: UInt64?
        var float: Double?
        var bool: Bool?
        var string: Text?

        var parsed: Point.Value? {
            let all: [Point.Value?] = [
                int.map(Point.Value.integer), uint.map(Point.Value.unsigned), float.map(Point.Value.float),
                bool.map(Point.Value.boolean), string.map { .string($0.bytes) },
            ]
            return all.compactMap(\.self).first
        }
    }

    private struct Pair<Content: Decodable>: Decodable {
        var key: Text
        var value: Content
    }

    private struct Metric: Decodable {
        var time: Int64
        var name: Text
        var tags: [Pair<Text>]?
        var fields: [Pair<Value>]
    }

    private struct Case: Decodable {
        struct Input: Decodable {
            var text: Text
            var defaultTime: Int64
            var precision: String
        }

        struct Output: Decodable {
            var result: [Metric]?
            var error: String?
        }

        var input: Input
        var output: Output
    }

    private static let path =
        ProcessInfo.processInfo.environment["LINE_PROTOCOL_CASES"]
        ?? URL(filePath: #filePath).appending(path: "../../../../shared/line-protocol/cases.json").standardized.path

    @Test(.enabled(if: FileManager.default.fileExists(atPath: path), "LINE_PROTOCOL_CASES names no file"))
    func everyCaseParsesAsTheCorpusSays() throws {
        let file = try JSONDecoder().decode(
            [String: [String: Case]].self, from: Data(contentsOf: URL(filePath: Self.path)))
        let cases = try #require(file["decode"])
        #expect(!cases.isEmpty)
        for (key, example) in cases {
            let precision = try #require(Precision(String(example.input.precision.dropFirst())))
            let parsed = Parsed(Array(example.input.text.bytes), precision: precision)
            let context: Comment = "\(key): \(example.input.text.bytes.string.debugDescription)"
            #expect(parsed.faults.isEmpty == (example.output.error == nil), context)
            guard let metrics = example.output.result else { continue }
            #expect(parsed.points.count == metrics.count, context)
            for (point, metric) in zip(parsed.points, metrics) {
                let tags = (metric.tags ?? []).map { Point.Tag(key: $0.key.bytes, value: $0.value.bytes) }
                let time = point.nanoseconds ?? example.input.defaultTime.rounded(downTo: precision.nanoseconds)
                #expect(point.measurement == metric.name.bytes && time == metric.time, context)
                #expect(point.tags == tags.sorted { $0.key.lexicographicallyPrecedes($1.key) }, context)
                #expect(point.fields.map(\.key) == metric.fields.map(\.key.bytes), context)
                #expect(point.fields.map(\.value) == metric.fields.map(\.value.parsed), context)
            }
        }
    }
}
