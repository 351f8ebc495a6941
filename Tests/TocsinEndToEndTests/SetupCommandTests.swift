import Foundation
import Testing
import TocsinEventLoop
import TocsinHarness
import TocsinModel

@CoreActor
struct SetupCommandTests {
    @Test func aTeamIsKeptInAFile() async throws {
        try await Rig.run { rig in
            let ana = try await rig.user("ana")
            for name in ["ben", "cy"] { _ = try await rig.user(name) }
            let shell = Shell(rig, user: ana)
            var both = shell
            both.environment["TOCSIN_ADMIN_TOKEN"] = rig.cluster.adminToken
            @CoreActor func apply(_ text: String) throws -> String {
                "tocsin apply \(try rig.file(holding: text.utf8))"
            }

            // Windows PowerShell saves a file so.
            let windows = ("\u{FEFF}" + exampleSetup.replacing("\n", with: "\r\n")).utf16
            let file = try rig.file(holding: windows.flatMap { [UInt8($0 & 0xFF), UInt8($0 >> 8)] })
            #expect(try await both.run("tocsin apply \(file) --dry-run").contains("Would make 7 changes."))
            #expect(try await both.run("tocsin apply \(file)").contains("Made 7 changes."))
            #expect(try await shell.run("tocsin export") == exampleSetup)
            #expect(try await shell.run("tocsin export | tocsin apply - --prune") == "Nothing to change.\n")

            let before: [Check] = try await ana.allItems(at: "/api/v1/checks")
            try await shell.run("tocsin oncall override primary ben --for 2d")
            let edited = exampleSetup.replacing("30m", with: "1h").replacing("[ana, ben]", with: "[ana, cy]")
                .replacing("    schedules:\n", with: "      cy: reader\n    schedules:\n")
            let mistaken = try apply(edited.replacing("cy: reader", with: "cy: reader\n      dee: reader"))
            #expect(try await shell.run(mistaken, exitsWith: 1).contains("line 7: There is no user \"dee\""))
            // The three changes show that asking about the new member has not added them.
            #expect(try await shell.run(apply(edited)).contains("Made 3 changes."))
            let after: [Check] = try await ana.allItems(at: "/api/v1/checks")
            #expect(after.map(\.graceSeconds) == [3600])
            #expect(after.map(\.pingUrl) == before.map(\.pingUrl))
            let overrides: [ShiftOverride] = try await ana.allItems(at: "/api/v1/teams/ops/schedules/primary/overrides")
            #expect(overrides.map(\.user.name) == ["ben"])

            try await ana.perform("DELETE /api/v1/teams/ops/members/cy?dryRun=true")
            let bare = try apply("teams: {ops: {members: {ana: manager}, schedules: {}, topics: {}}}\ncomplete: true")
            #expect(try await shell.run(bare).contains("Nothing to change."))
            #expect(try await shell.run(bare + " --prune --yes").contains("Made 4 changes."))
            #expect(try await shell.run(bare + " --prune --yes") == "Nothing to change.\n")
        }
    }
}
