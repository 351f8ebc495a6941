import Foundation
import Testing
import TocsinEventLoop
import TocsinHTTP
import TocsinHarness
import TocsinModel

@CoreActor
struct MetricTests {
    private struct Window: Decodable {
        var host: String
        var second: Int64
        var count: Int
        /// The mean, the least and the greatest.
        var figures: [Double]
        var p95: Double
        var outcomes: [String: Int]
    }

    @Test func influxDatasClientWritesThroughTwoNodesAndTheSeriesMatchItsOwnSums() async throws {
        try await Rig.run(nodes: 3, arguments: ["--replicas", "2"]) { rig in
            let alice = try await rig.user()
            let token = try #require(await alice.createToken(scope: .metrics).token)
            let (exit, output) = try await rig.execute(
                StandIn.python,
                [Rig.path("Tests/StandIns/influx_writer.py"), token] + rig.nodes.prefix(2).map { $0.client().url })
            try #require(exit == .code(0), "\(output)")
            let windows = try JSON.decode([Window].self, from: Array(output.utf8))
            let reader = alice.on(rig.nodes[2])
            let durations = try await reader.series("API Health", "field=duration&groupBy=host&everySeconds=300")
            let outcomes = try await reader.series("API Health", "field=outcome&groupBy=host&everySeconds=300")
            #expect(windows.count == 9 && durations.flatMap(\.points).count == 9)
            for window in windows {
                func point(in series: [Series]) throws -> Series.Point {
                    let points = series.first { $0.tags == ["host": window.host] }?.points
                    return try #require(points?.first { $0.time.milliseconds == window.second * 1000 })
                }
                let found = try point(in: durations)
                #expect(found.count == window.count && abs((found.p95 ?? 0) / window.p95 - 1) <= 0.004)
                #expect(
                    zip([found.mean, found.min, found.max], window.figures).allSatisfy { abs(($0 ?? 0) - $1) < 1e-9 })
                #expect(try point(in: outcomes).counts == window.outcomes)
            }
            #expect(try await rig.user("bob").series("API Health", "field=duration").isEmpty)
        }
    }

    @Test func aPartialWriteKeepsTheGoodLinesAndNamesTheFirstBadOne() async throws {
        try await Rig.run { rig in
            let (alice, now) = (try await rig.user(), SystemClock.wallMilliseconds / 1000)
            let lines = ["m v=1 \(now)", "", "m v=oops", "m v=1 \(now - 90_000)", "m v=1 \(now + 900)", "m v=2 \(now)"]
            for path in ["/write", "/api/v1/write", "/api/v2/write"] {
                let reply = try await alice.send("POST \(path)?precision=s \(lines.joined(separator: "\n"))")
                let message = try JSON.decode([String: String].self, from: reply.body)["message"] ?? ""
                #expect(reply.status == 400 && message.hasPrefix(#"partial write: line 3 ("m v=oops")"#))
                #expect(message.hasSuffix("dropped=3"))
            }
            #expect(try await alice.valueCount(of: "m") == 2)
            #expect(try await alice.send("POST /write m v=1 \(now)").text.contains("Check ?precision="))
            // Points without a time are new each time.
            for _ in 1...2 { try await alice.with(token: nil).perform("POST /write?u=x&p=\(alice.token ?? "") n v=1") }
            for key in ["a", "b", "a"] {
                _ = try await alice.send("POST /write?precision=s n v=1 \(now)", headers: [("Idempotency-Key", key)])
            }
            #expect(try await alice.valueCount(of: "n") == 4)
            try await alice.expectRefusal(
                400,
                ["", "&field=v&everySeconds=90", "&field=v&start=yesterday", "&field=v&where=host"].map {
                    "GET /api/v1/series?measurement=m\($0)"
                })
        }
    }

    @Test func aUsersSeriesAreBoundedAndTheKnownOnesGoOn() async throws {
        try await Rig.run { rig in
            let alice = try await rig.user()
            try await alice.perform("POST /write " + (1...10_000).map { "m,id=\($0) v=1" }.joined(separator: "\n"))
            try await rig.nodes[0].stop()
            try await rig.cluster.start()
            let reply = try await alice.send("POST /write m,id=7 v=1\nm,id=new v=1")
            #expect(reply.status == 400 && reply.text.contains("line 2") && reply.text.contains("10000 series"))
            #expect(try await alice.valueCount(of: "m") == 10_001)
            #expect(try await alice.series("m", "field=v&where=id=7").flatMap(\.points).map(\.count).reduce(0, +) == 2)
            try await rig.user("bob").perform("POST /write m,id=new v=1")
        }
    }

    @Test func gzipIsInflatedUpToTheLimit() async throws {
        try await Rig.run { rig in
            let alice = try await rig.user()
            @CoreActor func packed(byteCount: Int) async throws -> [UInt8] {
                let path = try rig.file(holding: Data("m v=1\n#".utf8) + Data(repeating: 0x20, count: byteCount - 7))
                try #require(await rig.execute("gzip", [path]).exit == .code(0))
                return Array(try Data(contentsOf: URL(filePath: path + ".gz")))
            }
            let small = try await packed(byteCount: 100)
            let cases = [
                (small + small, 204), (try await packed(byteCount: 10 << 20), 204), (Array(small.dropLast()), 400),
                (try await packed(byteCount: 10 << 20 + 1), 413), (Array("m v=1".utf8), 400),
            ]
            for (body, status) in cases {
                let reply = try await alice.send("POST", "/write", headers: [("Content-Encoding", "gzip")], body: body)
                #expect(reply.status == status, "\(reply.text)")
            }
            // The second member goes on with the first one's comment, which has no line feed.
            #expect(try await alice.valueCount(of: "m") == 2)
        }
    }

    @Test func pointsOutliveACrashAndAreForwardedToARealInfluxDBOnceItIsUp() async throws {
        let http = try PortLease()
        try await Rig.run(arguments: ["--influx-url", "http://\(http.address)/write?db=apps"]) { rig in
            let (alice, now) = (try await rig.user(), SystemClock.wallMilliseconds)
            let batch = #"api\ health,host=a\,b v=0.5,n=3i,note="x \"y\"" \#(now)\#nbroken"#
            #expect(try await alice.send("POST /write?precision=ms \(batch)").status == 400)
            let query = #"SELECT * FROM apps.."api health""#.percentEncoded()
            let user: User = try await rig.admin.send("GET /api/v1/users/alice").decoded()
            let row = #""values":[[\#(now),"a,b",3,"x \"y\"","\#(user.id)",0.5]]"#
            try await rig.nodes[0].kill()
            try await rig.cluster.start()
            try await InfluxDB.run(at: http, in: rig) { influx in
                var answer = ""
                try await Wait.until("InfluxDB has the point, and not \(answer)") {
                    answer = try await influx.send("POST /query?epoch=ms&q=\(query)").text
                    return answer.contains(row)
                }
            }
        }
    }
}
