import Testing
import TocsinEventLoop
import TocsinHTTP
import TocsinHarness
import TocsinModel

@CoreActor
struct RuleTests {
    /// One line for each of the last ten minutes, and for the next two.
    private func write(_ line: String, as client: APIClient) async throws {
        let now = SystemClock.wallMilliseconds / 60_000
        let lines = (Int64(-10)...2).map { "\(line) \(now + $0)" }
        try await client.perform("POST /write?precision=m \(lines.joined(separator: "\n"))")
    }

    @Test func eachGroupFiresAndResolvesByItselfAcrossAFailover() async throws {
        try await Rig.run(nodes: 3) { rig in
            var alice = try await rig.user()
            let topic = try await alice.createTopic("alerts")
            try await write("api,host=a duration=3", as: alice)
            try await write("api,host=b duration=1", as: alice)
            try await alice.perform(
                """
                PUT /api/v1/topics/alerts/rules/slow {"measurement": "api", "field": "duration", "statistic": "p95",
                "above": 2, "groupBy": ["host"], "forSeconds": 300}
                """)
            let first = try await alice.waitForTitles(["slow (host=a)"])[0]
            #expect(first.state == .firing && first.body.contains("It has been above 2 for 5 min."))

            let owner = try await rig.dispatchOwner(ofTopic: topic.id)
            alice = alice.on(try #require(rig.nodes.first { $0 !== owner }))
            try await owner.kill()
            try await write("api,host=b duration=9", as: alice)
            try await alice.waitForTitles(["slow (host=a)", "slow (host=b)"])
            let fast = (1...20).map { "fast\($0)" }
            for path in fast { try await write("api,host=a,path=\(path) duration=0.1", as: alice) }
            let all = try await alice.waitForTitles(["slow (host=a)", "slow (host=b)", "Resolved: slow (host=a)"])
            #expect(all[2].state == .resolved && all[2].key == first.key && all[1].key != first.key)
            let rule: Rule = try await alice.send("GET /api/v1/topics/alerts/rules/slow").decoded()
            #expect(rule.status == .firing && rule.firing == ["host=b"])
        }
    }

    @Test func aRuleReadsItsUsersMetricsOnlyWhileTheyMayPublish() async throws {
        try await Rig.run { rig in
            let (alice, bob) = (try await rig.user(), try await rig.user("bob"))
            let topic = try await alice.createTopic("alerts")
            try await alice.share(with: "bob", as: .manager)
            try await write("api ok=false", as: bob)
            try await bob.perform(
                """
                PUT /api/v1/topics/\(topic.id)/rules/failing {"measurement": "api", "field": "ok", "statistic": "share",
                "equals": false, "above": 0.05, "priority": 5}
                """)
            #expect(try await alice.waitForTitles(["failing"])[0].priority == 5)
            try await alice.share(with: "bob", as: .reader)
            #expect(try await alice.waitForTitles(["failing", "Resolved: failing"])[1].body.contains("paused"))
            #expect(
                try await alice.send("GET /api/v1/rules").decoded(as: Page<Rule>.self).items.map(\.status) == [.paused])
        }
    }

    @Test func noDataFiresOnceAWindowHasPassedInSilence() async throws {
        try await Rig.run { rig in
            let alice = try await rig.user()
            try await alice.createTopic("alerts")
            try await alice.perform(
                "POST /write?precision=m api,host=a v=1 \(SystemClock.wallMilliseconds / 60_000 - 9)")
            try await alice.perform(
                """
                PUT /api/v1/topics/alerts/rules/quiet {"measurement": "api", "field": "v", "statistic": "noData",
                "groupBy": "host", "windowSeconds": 60}
                """)
            try await alice.createTopic("typos")
            try await alice.perform(
                """
                PUT /api/v1/topics/typos/rules/never {"measurement": "apu", "field": "v", "statistic": "noData",
                "groupBy": "host", "windowSeconds": 60}
                """)
            try await Wait.until("the rule fires", within: .seconds(120)) { try await !alice.bodies().isEmpty }
            try await alice.waitForTitles(["never"], in: "typos")
            try await alice.perform("POST /write api,host=a v=1")
            try await alice.waitForTitles(["quiet (host=a)", "Resolved: quiet (host=a)"])
        }
    }
}
