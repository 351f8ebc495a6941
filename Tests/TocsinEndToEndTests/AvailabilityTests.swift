import Foundation
import FoundationNetworking
import Testing
import TocsinEventLoop
import TocsinHTTP
import TocsinHarness
import TocsinKit
import TocsinModel

@CoreActor
struct AvailabilityTests {
    private let shop = URL(string: "https://shop.example/orders/12345?secret=1")!

    /// Nothing is sent by itself unless `change` says so.
    private func reporter(
        to urls: [String], token: String?, at store: String? = nil,
        _ change: (inout AvailabilityReporter.Options) -> Void = { _ in }
    ) throws -> AvailabilityReporter {
        var options = AvailabilityReporter.Options()
        (options.quietTime, options.ageLimit) = (.seconds(3600), .seconds(3600))
        change(&options)
        return try AvailabilityReporter(
            writingTo: urls.compactMap { URL(string: $0) }, token: token, storeAt: store.map { URL(filePath: $0) },
            options: options)
    }

    private func count(_ measurement: String, of user: APIClient) async throws -> Int {
        try await user.series(measurement, "field=duration").flatMap(\.points).reduce(0) { $0 + $1.count }
    }

    @Test func realRequestsAreRecordedByHostPathAndOutcome() async throws {
        try await Rig.run { rig in
            let (alice, closed) = (try await rig.user(), try PortLease())
            let reporter = try reporter(
                to: [alice.url + "/api/v2/write"], token: await alice.createToken(scope: .metrics).token
            ) {
                $0.quietTime = .milliseconds(100)
            }
            @CoreActor func request(_ url: String) throws -> URLRequest {
                var request = URLRequest(url: try #require(URL(string: url)))
                request.setValue("Bearer \(alice.token ?? "")", forHTTPHeaderField: "Authorization")
                return request
            }
            _ = try await reporter.data(for: request(alice.url + "/healthz?secret=1"))
            _ = try await reporter.data(for: request(alice.url + "/api/v1/topics/a%20b,c=d/messages/123456"))
            await #expect(throws: DecodingError.self) {
                try await reporter.load(request(alice.url + "/readyz")) { data, _ in
                    try JSONDecoder().decode([Int].self, from: data)
                }
            }
            await #expect(throws: URLError.self) {
                try await reporter.data(for: request("http://\(closed.address)/x/7"), path: "/x/:n")
            }
            try await Wait.until("all four are counted") { try await count("APIHealth", of: alice) == 4 }
            let found = try await alice.series("APIHealth", "field=outcome&groupBy=host,path").map {
                "\($0.tags["host"] ?? "") \($0.tags["path"] ?? "") \($0.points.flatMap { ($0.counts ?? [:]).keys })"
            }
            #expect(
                found.sorted() == [
                    #"127.0.0.1 /api/v1/topics/a b,c=d/messages/:id ["http_404"]"#, #"127.0.0.1 /healthz ["ok"]"#,
                    #"127.0.0.1 /readyz ["parse"]"#, #"127.0.0.1 /x/:n ["connect"]"#,
                ])
        }
    }

    @Test func sizeAgeAndTheBackgroundEachSendABatch() async throws {
        try await Rig.run { rig in
            let alice = try await rig.user()
            for trigger in ["size", "age", "background"] {
                let reporter = try reporter(to: [alice.url + "/write"], token: alice.token) {
                    $0.measurement = trigger
                    if trigger == "size" { $0.batchSize = 3 }
                    if trigger == "age" { $0.ageLimit = .milliseconds(200) }
                }
                for _ in 0..<3 { await reporter.record(shop, duration: .milliseconds(5), outcome: .ok) }
                if trigger == "background" {
                    #expect(await reporter.status.waitingCount == 3)
                    NotificationCenter.default.post(
                        name: .init("UIApplicationDidEnterBackgroundNotification"), object: nil)
                }
                try await Wait.until("\(trigger) sends") { try await count(trigger, of: alice) == 3 }
                try await Wait.until("nothing waits") { await reporter.status.waitingCount == 0 }
            }
        }
    }

    @Test func pointsThatComeDuringASendStillGoByTheirAge() async throws {
        try await Rig.run { rig in
            let alice = try await rig.user()
            let reporter = try reporter(to: [alice.url + "/write"], token: alice.token) {
                ($0.measurement, $0.ageLimit) = ("late", .zero)
            }
            for _ in 0..<200 { await reporter.record(shop, duration: .milliseconds(5), outcome: .ok) }
            try await Wait.until("all are sent") { try await count("late", of: alice) == 200 }
        }
    }

    @Test func pointsWaitAcrossLaunchesWithinTheirBound() async throws {
        try await Rig.run { rig in
            let (alice, store) = (try await rig.user(), rig.newPath())
            try await rig.killAll()
            let first = try reporter(to: [alice.url + "/write"], token: alice.token, at: store) {
                ($0.batchSize, $0.storedByteLimit) = (10, 2000)
            }
            for _ in 0..<305 { await first.record(shop, duration: .milliseconds(5), outcome: "timeout") }
            await first.flush()
            let status = await first.status
            #expect(status.waitingCount + status.droppedCount == 305 && status.failure != nil)
            #expect((20..<200).contains(status.waitingCount))
            try await rig.nodes[0].start()
            let second = try reporter(
                to: ["http://\(try PortLease().address)/write", alice.url + "/write"], token: alice.token, at: store)
            await second.flush()
            #expect(try await count("APIHealth", of: alice) == status.waitingCount)
        }
    }

    @Test func aRealInfluxDBReadsWhatIsWritten() async throws {
        try await Rig.run { rig in
            try await InfluxDB.run(at: PortLease(), in: rig) { influx in
                let reporter = try reporter(to: [influx.url + "/write?db=apps"], token: nil) {
                    ($0.measurement, $0.tags) = ("api health,1", ["app version": "1=2", "empty": ""])
                }
                await reporter.record(shop, path: "/a b,c\\\nd", duration: .microseconds(12), outcome: #"say "no""#)
                await reporter.flush()
                let query = #"SELECT * FROM apps.."api health,1""#.percentEncoded()
                let answer = try await influx.send("POST /query?q=\(query)").text
                #expect(answer.contains(#""1=2",0.000012,"shop.example","say \"no\"","/a b,c%5C%0Ad"]"#), "\(answer)")
            }
        }
    }
}
