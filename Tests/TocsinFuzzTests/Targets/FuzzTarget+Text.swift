import TocsinCrypto
import TocsinModel
import TocsinReplication
import TocsinSettings

@testable import TocsinAPI
@testable import TocsinMonitoring

private let now: UnixMilliseconds = 1_800_000_000_000

extension FuzzTarget {
    static let lineProtocol = FuzzTarget(
        name: "line-protocol",
        texts: [
            "cpu,host=a\\ b,zone=1 load=0.5,n=3i,big=4u,up=t,note=\"a \\\"b\\\"\" 1800000000000000000\r\n# note\nm v=-1e3",
            "m\\,1,é=\\= v=1.7e308,w=-9223372036854775808i\nm\\,1,é=\\= v=1.7e308\n",
        ]
    ) { input in
        let batch = MetricBatch(input, precision: .nanoseconds, at: now)
        for (cell, summary) in batch.summaries {
            _ = JSON.encode(try Summary(wireBytes: summary.wireBytes).point(at: cell.minute))
        }
        if let first = batch.refusals.first { _ = batch.account(ofLineAt: first.lineStart, reason: first.reason) }
        let forwarded = batch.lines(admitted: batch.series.map { _ in true }, of: "user")
        var (parser, point) = (LineParser(forwarded, precision: .nanoseconds), Point())
        // What is forwarded must be line protocol too.
        while try parser.read(into: &point) {}
        return !batch.summaries.isEmpty
    }

    static let ntfyText = FuzzTarget(
        name: "ntfy-text",
        texts: [
            "view, Open, https://a.example; http, 'Re,start', https://b.example, method=PUT, headers.X=\"y\\\"\"",
            "action=copy, label=Code, value=1, clear=true; broadcast, Go, extras.a=b, intent=c",
            #"[{"action": "view", "label": "Open", "url": "https://a.example"}]"#,
            "1h30m", "in 2.5 days", "1800000099", "2027-01-15T08:00:00.5+01:00", "tomorrow, 10am", "friday at 22:15",
        ]
    ) { input in
        let actions = ActionText.items(in: input.text).compactMap(\.action)
        _ = JSON.encode(actions)
        let delay = DelayText(input.text, now: Timestamp(milliseconds: now))
        if case .after(let seconds) = delay { try require(seconds >= 0, "a delay is not negative") }
        if case .at(let time) = delay { _ = time.description }
        return delay != nil || !actions.isEmpty
    }

    static let cron = FuzzTarget(
        name: "cron", texts: ["30 2 * * mon-fri", "*/15 0-6/2,23 1,15 jan-Mar ?", "@daily", "0 0 29 2 7"]
    ) { input in
        let zones = ["UTC", "America/New_York", "Australia/Lord_Howe"]
        guard let schedule = try? CronSchedule(input.text, timeZone: zones[input.count % zones.count]) else {
            return false
        }
        let time = now + Int64(input.reduce(0) { ($0 * 31 + Int($1)) % 9000 }) * 3_600_000
        if let next = schedule.next(after: time) {
            try require(next > time, "the next run lies ahead")
            try require(schedule.next(after: next - 1000) == next, "no run is passed over")
        }
        return true
    }

    /// The input is tried as a token, and as a token's header and claims on two lines, since base64 hides them.
    static let jwt = FuzzTarget(
        name: "jwt",
        texts: [
            #"{"alg":"RS256","kid":"k","typ":"JWT"}"# + "\n"
                + #"{"iss":"i","sub":"s","aud":["c"],"azp":"c","exp":1.8e9,"nbf":1,"iat":2,"email_verified":true}"#,
            #"{"alg":"ES256"}"# + "\n"
                + #"{"iss":"i","sub":"s","exp":9,"token_use":"access","client_id":"c","origin_jti":"o","username":"u"}"#,
        ]
    ) { input in
        var settings = ServerSettings().oidc
        (settings.issuer, settings.clientIDs) = ("i", ["c"])
        let parts = input.split(separator: 0x0A, maxSplits: 1).map { Base64.encodeURL(Array($0)) }
        _ = JWT.resembles(input.text)
        guard let token = (try? JWT(input.text)) ?? (try? JWT(parts.joined(separator: ".") + ".AAAA")) else {
            return false
        }
        try require(["RS256", "ES256"].contains(token.algorithm), "only signatures by public keys count")
        guard (try? token.claims.check(against: settings, at: now)) != nil else { return false }
        try require(token.claims.issuer == "i", "another issuer's token is refused")
        _ = token.identity(given: settings)
        return true
    }
}
