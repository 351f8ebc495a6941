import Testing
import TocsinReplication

@testable import TocsinMonitoring

struct LineParserTests {
    @Test func escapesAreRemovedAndTagsSorted() throws {
        let line = #"API\ Health,path=/a\,b,host=x\=y note="say \"hi\" \\",ok=T,n=-3i,u=3u,d=1.5e3 17"#
        let point = try #require(Parsed(line.utf8, precision: Precision(nanoseconds: 1_000_000)).points.first)
        #expect(point.measurement.string == "API Health" && point.nanoseconds == 17_000_000)
        #expect(point.tags.map { "\($0.key.string):\($0.value.string)" } == ["host:x=y", "path:/a,b"])
        let note = Point.Value.string(ArraySlice(#"say "hi" \"#.utf8))
        #expect(point.fields.map(\.value) == [note, .boolean(true), .integer(-3), .unsigned(3), .float(1500)])
    }

    @Test func aFileFromWindowsParses() {
        let parsed = Parsed("\u{FEFF}# a comment\r\n\r\na v=1\r\n  b v=2 5\r\n".utf8)
        #expect(parsed.points.map(\.measurement.string) == ["a", "b"] && parsed.faults.isEmpty)
    }

    @Test(arguments: [
        ("cpu", "a space and a field"), ("cpu,host=my server v=1", "needs a backslash"), ("cpu v=", "must be a number"),
        ("cpu v=NaN", "must be a number"), ("cpu v=1e999", "must be a number"), ("cpu,a=1,a=2 v=1", "given twice"),
        ("cpu v=9223372036854775808i", "in range"), ("cpu v=1 1.5", "whole number"), ("cpu,a= v=1", "a value for"),
        ("cpu v=\"open", "closing quote"), ("cpu v=1 1 2", "after the timestamp"),
        ("cpu v=\"one\nx v=1\",w=bad", "must be a number"), ("cpu w=bad,v=\"one\nx v=1\"", "must be a number"),
    ])
    func aBadLineIsExplainedAndCostsOnlyItself(line: String, cause: String) {
        let parsed = Parsed("before v=1\n\(line)\nafter v=1".utf8)
        #expect(parsed.points.map(\.measurement.string) == ["before", "after"])
        #expect(parsed.faults.count == 1 && parsed.faults[0].contains(cause), "\(parsed.faults)")
    }

    @Test(arguments: [0, 1])
    func tagsAndFieldsAreLimited(excess: Int) {
        func pairs(_ count: Int) -> String { (0..<count + excess).map { "k\($0)=1" }.joined(separator: ",") }
        let text = "m,\(pairs(LineParser.tagLimit)) v=1\nm \(pairs(LineParser.fieldLimit))"
        #expect(Parsed(text.utf8).faults.count == 2 * excess)
    }

    @Test func forwardedPointsStayApartAndCannotClaimAnotherUser() {
        let batch = MetricBatch(Array("m v=1\nm,tocsin_user=x v=2\nm v=3".utf8), precision: .nanoseconds, at: 1)
        #expect(
            batch.lines(admitted: [true], of: "a")[...].string
                == "m,tocsin_user=a v=1 1000000\nm,tocsin_user=a v=3 1000001\n")
        #expect(batch.refusals.count == 1)
    }

    @Test(arguments: 1...4 as ClosedRange<UInt64>)
    func whatIsForwardedOfDamagedTextParsesToTheSamePoints(seed: UInt64) {
        var random = SeededGenerator(seed: seed)
        let sample = Array((#"a\ b,t=x\,y,u=é s="q\"\#n\\",n=-12i,f=1.5e3,b=t 60"# + "\nc v=1\n").utf8)
        let alphabet = Array("\\\", =\n\r#ie-9".utf8) + [0, 0xFF]
        for _ in 0..<500 {
            var bytes = sample
            for _ in 0..<Int.random(in: 1...4, using: &random) {
                let index = Int.random(in: bytes.indices, using: &random)
                let inserted = alphabet.shuffled(using: &random).prefix(Int.random(in: 0...2, using: &random))
                bytes.replaceSubrange(index...index, with: inserted)
            }
            let batch = MetricBatch(bytes, precision: .nanoseconds, at: 0)
            let sent = Parsed(bytes).points.filter { abs($0.nanoseconds ?? 0) < 600_000_000_000 }
            let forwarded = Parsed(batch.lines(admitted: batch.series.map { _ in true }, of: "us_1"))
            let context: Comment = "\(bytes[...].string.debugDescription)"
            #expect(forwarded.faults.isEmpty && forwarded.points.map(\.fields) == sent.map(\.fields), context)
            #expect(forwarded.points.map(\.measurement) == sent.map(\.measurement), context)
            #expect(
                forwarded.points.map { $0.tags.filter { $0.key != MetricBatch.userTag } } == sent.map(\.tags), context)
        }
    }
}
