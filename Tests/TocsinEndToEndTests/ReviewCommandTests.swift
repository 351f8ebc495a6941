import Foundation
import Testing
import TocsinEventLoop
import TocsinHarness
import TocsinModel

@CoreActor
struct ReviewCommandTests {
    @Test func somebodyIsInvitedSetsThingsUpIsPagedAndLooksBack() async throws {
        try await Rig.run { rig in
            let admin = Shell(operatorOf: rig)
            let link = try await admin.run("tocsin user invite ana 2>/dev/null").trimmingCharacters(in: .newlines)
            let ana = Shell(rig, user: nil)
            let welcome = "printf '%s\\n' '\(link)' 'the first' | tocsin password --link"
            try await ana.run("\(welcome) && echo 'the first' | tocsin login ana")
            try await ana.expectFailures(
                1, [welcome: "has been used", "printf 'the first\\nx' | tocsin password": "8 characters"])
            try await admin.expectFailures(1, ["tocsin user invite ana": "\"tocsin user reset\""])
            #expect(
                try await ana.run("printf 'the first\\nthe second' | tocsin password && tocsin whoami").contains(
                    "You are ana"))

            let setUp = try await ana.run(
                """
                set -e
                tocsin topics create alerts --hide-content on
                tocsin devices add \(rig.webhooks.url(of: "phone")) --label phone
                tocsin devices test phone
                tocsin checks set backup --topic alerts --cron @daily --time-zone Europe/Berlin
                tocsin rules set slow --topic alerts --measurement http --field seconds --statistic p95 --above 2
                tocsin rules set slow --for 5m
                tocsin quiet-hours set 01:00 01:01
                """)
            #expect(setUp.contains("/ping/") && setUp.contains("p95 of http.seconds above 2 for 5m"), "\(setUp)")
            try await ana.expectFailures(1, ["tocsin rules set slow --window 90s": "--window and --for must"])

            let secret = try await ana.run("tocsin token create --label cron 2>/dev/null")
            let sender = rig.admin.with(token: secret.trimmingCharacters(in: .newlines))
            let draft = #"{"title": "down", "key": "=1+1", "state": "firing", "priority": 5}"#
            let message = try await sender.publish(json: draft)
            #expect(message.sender == MessageSender(name: "ana", token: "cron"))
            try await Wait.until("the trail shows the push") {
                try await ana.run("tocsin trail \(message.id) --topic alerts").contains(
                    "ana, phone (webhook): delivered")
            }
            try await sender.perform("POST /api/v1/incidents/\(try #require(message.incidentId))/ack")
            #expect(try await ana.json("tocsin token list", as: Token.self).allSatisfy { $0.lastUsedAt != nil })

            let report = try await ana.run("tocsin report; tocsin report --csv keys; tocsin audit")
            for part in ["1: 1 acknowledged", "\r\n'=1+1,alerts,down,1,1,", "rule.changed", "password.changed"] {
                #expect(report.contains(part), "\(report)")
            }
            let log = try await admin.run("tocsin audit --operator")
            #expect(log.contains("link.created") && !log.contains("backup"), "\(log)")
            #expect(!(log + report + rig.nodes[0].logTail).contains(link.suffix(30)))
        }
    }
}
