import Foundation
import Testing
import TocsinEventLoop
import TocsinHTTP
import TocsinHarness
import TocsinModel

@CoreActor
struct OnCallTests {
    /// `SHIFTS_ARGUMENTS` replaces the seed and the number of schedules.
    @Test func shiftsAgreeWithZoneinfoAndCalendarsParseWithICalendar() async throws {
        let arguments = (ProcessInfo.processInfo.environment["SHIFTS_ARGUMENTS"] ?? "1 13").split(separator: " ")
        try await Rig.run(arguments: ["--log-level", "debug"]) { rig in
            let child = try ChildProcess(
                StandIn.python, ["-B", Rig.path("Tests/StandIns/shifts.py")] + arguments.map(String.init),
                environment: ["TOCSIN_URL": rig.admin.url, "TOCSIN_ADMIN_TOKEN": rig.cluster.adminToken],
                logFile: rig.newPath())
            let exit = try await child.waitForExit(within: .seconds(900))
            #expect(exit == .code(0), "\(child.output.suffix(4_000))")
            #expect(!rig.nodes[0].log.contains(".ics"))
        }
    }

    @Test func aTeamGoesOnCallFromTheCommandLine() async throws {
        try await Rig.run { rig in
            let ann = try await rig.user("ann")
            _ = try await rig.user("bob")
            try await rig.admin.perform(#"POST /api/v1/teams {"name": "ops"}"#)
            for name in ["ann", "bob"] {
                try await rig.admin.perform(#"PUT /api/v1/teams/ops/members/\#(name) {"role": "manager"}"#)
            }
            try await ann.perform(#"POST /api/v1/topics {"name": "alerts", "team": "ops"}"#)
            try await ann.registerWebhook(rig.webhooks.url(of: "ann"))
            let shell = Shell(rig, user: ann)

            try await shell.run("tocsin oncall set primary --users bob --time-zone europe/berlin")
            try await shell.run("tocsin oncall set ops:primary --layer 2 --users ann --only 'mon-fri 09:00-17:00'")
            #expect(try await shell.run("tocsin oncall schedules").contains("mon-fri 09:00-17:00"))
            try await shell.run("tocsin oncall delete primary --layer 2")
            let topic = try await shell.run("tocsin topics set alerts --escalate 0:@Primary --start-over 10m")
            #expect(topic.contains("after 0s @primary; starts over 10m later, 2 times"))
            let report = try await Shell(operatorOf: rig).run("tocsin doctor", exitsWith: 1)
            #expect(report.contains("in which bob has a shift within 30 days and has no working device"))
            let members: [Member] = try await ann.allItems(at: "/api/v1/teams/ops/members")
            #expect(members.sorted { $0.name < $1.name }.map(\.reachable) == [true, false])

            let override = try #require(
                await shell.json("tocsin oncall override primary --for 2h", as: ShiftOverride.self).first)
            #expect(try await shell.json("tocsin oncall", as: OnCall.self).map(\.user?.name) == ["ann"])
            #expect(
                try await shell.run("tocsin oncall test alerts").hasPrefix("Paged now: ann.\nStep 1, after 0s: ann."))
            try await shell.run("tocsin oncall cancel primary \(override.id)")
            #expect(try await shell.json("tocsin oncall shifts primary", as: Shift.self).map(\.user.name) == ["bob"])

            let feed = try #require(await shell.json("tocsin oncall calendar primary", as: CalendarFeed.self).first)
            let app = APIClient(url: feed.url)
            #expect(try await app.send("GET", "").text.contains("SUMMARY:bob on call: primary (ops)"))
            try await shell.run("tocsin oncall calendar primary --revoke")
            #expect(try await app.send("GET", "").status == 404)

            try await shell.expectFailures(
                1,
                [
                    "tocsin oncall set primary --every 7": "Layer 1: --every must be",
                    "tocsin oncall shifts other": "no schedule",
                ])
            let typo =
                #"{"timeZone": "UTC", "layers": [{"users": ["ann"], "start": "2027-01-01", "every": "1d", "onyl": []}]}"#
            #expect(try await ann.send("PUT /api/v1/teams/ops/schedules/primary \(typo)").status == 400)
        }
    }
}
