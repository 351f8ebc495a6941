import Testing
import TocsinEventLoop
import TocsinHTTP
import TocsinHarness
import TocsinModel

/// Each limit takes the number that the manual states, and refuses one more.
@CoreActor
struct LimitTests {
    private typealias Limit = (value: Int, status: Int, request: (Int) -> String)

    @Test func sizesCountsAndTimesInARequest() async throws {
        func text(_ count: Int) -> String { String(repeating: "x", count: count) }
        func list(_ count: Int, _ item: (Int) -> String) -> String { (0..<count).map(item).joined(separator: ",") }
        func message(_ field: String) -> String { #"POST ~/messages {"body": "x", \#(field)}"# }
        func rule(_ field: String) -> String {
            #"PUT ~/rules/r {"measurement": "m", "field": "v", "statistic": "max", "above": 1, \#(field)}"#
        }
        let action = #"{"action":"copy","label":"a","value":""#
        let limits: [Limit] = [
            (1 << 20, 413, { #"POST ~/messages {"body":"x","other":"\#(text($0 - 23))"}"# }),
            (256 << 10, 413, { #"POST ~/messages {"body": "\#(text($0))"}"# }),
            (1024, 413, { message(#""title": "\#(text($0))""#) }),
            (8192, 413, { message(#""url": "\#(text($0))""#) }),
            (256, 413, { message(#""key": "\#(text($0))""#) }),
            (256, 413, { message(#""tags": ["\#(text($0))"]"#) }),
            (64, 400, { message(#""tags": "\#(list($0) { "t\($0)" })""#) }),
            (3, 400, { message(#""actions": [\#(list($0) { _ in action + #"a"}"# })]"#) }),
            (8192, 400, { message(#""actions": [\#(action)\#(text($0 - action.count - 2))"}]"#) }),
            (86400, 400, { message(#""repeatSeconds": \#($0)"#) }),
            (-5, 400, { message(#""repeatSeconds": \#(-$0)"#) }),
            (86400, 400, { message(#""repeatSeconds": 9000, "repeatForSeconds": \#($0)"#) }),
            (366 * 86400, 400, { message(#""delaySeconds": \#($0)"#) }),
            (128, 400, { #"POST /api/v1/topics {"name": "\#(text($0))"}"# }),
            (1000, 400, { #"PUT ~/read {"messageIds": [\#(list($0) { "\"\(100_000_000_000 + $0)\"" })]}"# }),
            (100, 400, { "GET /\(list($0) { _ in "alerts" })/json?poll=1" }),
            (256, 400, { #"POST /api/v1/tokens {"label": "\#(text($0))"}"# }),
            (256, 400, { #"POST /api/v1/devices {"platform": "fcm", "token": "t", "label": "\#(text($0))"}"# }),
            (43200, 400, { #"PATCH ~ {"escalation": {"steps": [{"afterSeconds": \#($0), "users": ["alice"]}]}}"# }),
            (366 * 86400, 400, { #"PUT ~/checks/c {"periodSeconds": \#($0)}"# }),
            (360, 400, { rule(#""windowSeconds": \#($0 * 60)"#) }),
            (1024, 400, { "POST /write \(text($0 - 1)) v=1" }),
            (10 << 20, 413, { "POST /write #\(text($0 - 1))" }),
        ]
        try await Rig.run { rig in
            let alice = try await rig.user()
            try await alice.createTopic("alerts")
            for limit in limits { try await expect(limit, of: alice) }
            try await expect(
                (1024, 400, { #"POST /api/v1/users {"name": "u\#($0)", "password": "\#(text($0))"}"# }), of: rig.admin)
            let ping = try #require(await alice.saveCheck().pingUrl).dropFirst(alice.url.count)
            try await expect((10 << 20, 413, { "POST \(ping) \(text($0))" }), of: alice)

            let head = "GET /healthz HTTP/1.0\r\nA: \r\n\r\n"
            for (count, status) in [(32 << 10, 200), (32 << 10 + 1, 431)] {
                let request = head.replacing("A: ", with: "A: " + text(count - head.utf8.count))
                #expect(
                    try await RawExchange.reply(to: request.utf8, from: rig.nodes[0].address).contains(" \(status) "))
            }
        }
    }

    @Test(arguments: [
        (10_000, #"POST /api/v1/topics {"name": "t#"}"#, 1), (10_000, "POST /api/v1/tokens", 1),
        (20_000, #"POST /api/v1/devices {"platform": "fcm", "token": "t#"}"#, 0),
        (1000, #"PUT ~/checks/c# {"periodSeconds": 90000}"#, 0),
        (200, #"PUT ~/rules/r# {"measurement": "m", "field": "v", "statistic": "max", "above": 1}"#, 0),
    ])
    func aUsersQuota(value: Int, request: String, heldCount: Int) async throws {
        try await Rig.run { rig in
            let alice = try await rig.user()
            try await alice.createTopic("alerts")
            try await alice.perform("DELETE /api/v1/topics/alerts/subscription")
            let line = { (number: Int) in request.replacing("#", with: "\(number)") }
            try await each(heldCount + 1..<value) { try await alice.perform(Self.expanded(line($0))) }
            try await expect((value, 403, line), of: alice)
        }
    }

    @Test func whatIsSharedWithOneUser() async throws {
        try await Rig.run { rig in
            let owner = try await rig.user()
            for name in ["many-topics", "many-owners"] { try await rig.admin.createUser(name) }
            func share(with name: String) -> (Int) -> String {
                { #"PUT /api/v1/topics/t\#($0)/members/\#(name) {"role": "reader"}"# }
            }
            try await each(1..<1002) { try await owner.createTopic("t\($0)") }
            for limit in [1000, 1001] {
                let page: Page<Topic> = try await owner.send("GET /api/v1/topics?limit=\(limit)").decoded()
                #expect(page.items.count == 1000)
            }
            try await each(1..<1000) { try await owner.perform(share(with: "many-topics")($0)) }
            try await expect((1000, 403, share(with: "many-topics")), of: owner)

            for number in 1...101 {
                let other = try await rig.user("u\(number)")
                try await other.createTopic("t0")
                #expect(try await other.send(share(with: "many-owners")(0)).status == (number <= 100 ? 200 : 403))
                try await owner.perform(#"PUT /api/v1/topics/t1/members/u\#(number) {"role": "reader"}"#)
            }
            func escalate(_ steps: [ClosedRange<Int>]) -> String {
                let rule = EscalationRule(
                    steps: steps.map { .init(afterSeconds: $0.lowerBound, users: $0.map { "u\($0)" }) })
                return "PATCH /api/v1/topics/t1 " + String(decoding: JSON.encode(["escalation": rule]), as: UTF8.self)
            }
            try await expect((100, 400, { escalate([1...$0]) }), of: owner)
            try await expect((10, 400, { escalate((1...$0).map { $0...$0 }) }), of: owner)
        }
    }

    /// `~` stands for the topic `alerts`.
    private static func expanded(_ line: String) -> String {
        line.replacing(" ~", with: " /api/v1/topics/alerts", maxReplacements: 1)
    }

    private func expect(_ limit: Limit, of client: APIClient) async throws {
        for (value, statuses) in [(limit.value, [200, 204]), (limit.value + 1, [limit.status])] {
            let line = limit.request(value)
            let reply = try await client.send(line.prefix(9).contains("~") ? Self.expanded(line) : line)
            #expect(statuses.contains(reply.status), "\(value): \(line.prefix(100)): \(reply.text.prefix(200))")
        }
    }

    private func each(_ numbers: Range<Int>, _ body: @escaping @CoreActor (Int) async throws -> Void) async throws {
        let lanes = (0..<50).map { lane in
            Task {
                for number in stride(from: numbers.lowerBound + lane, to: numbers.upperBound, by: 50) {
                    try await body(number)
                }
            }
        }
        for lane in lanes { try await lane.value }
    }
}
