import Foundation
import Testing
import TocsinEventLoop
import TocsinHarness
import TocsinModel

@testable import TocsinDrill
@testable import tocsin

/// A block that is marked `sh` is run. One marked `bash` needs other machines or minutes, and is only checked.
@CoreActor
struct ManualTests {
    private nonisolated static let pagesWithExamples = Manual.paths.filter { (try? Manual($0).blocks("sh")) != [] }

    @Test(arguments: pagesWithExamples) func theExamplesRun(page: String) async throws {
        let blocks = try Manual(page).blocks("sh").filter { Ntfy.program != nil || !$0.contains("ntfy publish") }
        try await Rig.run { rig in
            let script = blocks.joined()
                .replacing(/127\.0\.0\.1:77\d0/, with: "\(rig.nodes[0].address)")
                .replacing("https://hooks.example.com/mia", with: rig.webhooks.url(of: "mia"))
                .replacing("https://hooks.example.com/noah", with: rig.webhooks.url(of: "noah"))
                .replacing(/--url \S+/, with: "--url http://\(rig.nodes[0].address)")
                .replacing(/(?m)^(.+?) +# .*until Ctrl-C$/) { "timeout 2 \($0.1) || [[ $? == 124 ]]" }
            let (shell, user) = try await reader(of: rig, named: script.contains("user add ana") ? "demo" : "ana")
            try await shell.run("cd $HOME; set -ex -o pipefail; exec <password.txt\n" + script)
            #expect(try await user.bodies().contains("disk full") == script.contains("disk full"))
        }
    }

    @Test func theRecipesForCronAndAlertmanagerWork() async throws {
        let page = try Manual("docs/sending.md")
        try await Rig.run { rig in
            let (shell, user) = try await reader(of: rig, named: "ana")
            let job = try #require(page.blocks("crontab").first).split(separator: " ", maxSplits: 5)[5]
            try await shell.run(String(job))
            #expect(try await user.messages(in: "alerts").map(\.title) == ["Backup failed"])
            let settings = try #require(page.blocks("yaml").first { $0.contains("webhook_configs") })
            try await shell.run("amtool check-config \(rig.file(holding: settings.utf8))")
        }
    }

    @Test func theExampleOfAScenarioIsOne() throws {
        let text = try #require(Manual("docs/drills.md").blocks("drill").first)
        #expect(try Scenario(name: "example", text: text, origin: "drills.md").steps.count == 5)
    }

    @Test(arguments: Manual.paths) func everyCommandAndFlagInAnExampleExists(page: String) throws {
        let manual = try Manual(page)
        let code = (manual.blocks("sh") + manual.blocks("bash")).joined().replacing("\\\n", with: " ")
        for call in code.matches(of: /(?m)(?:^ *|\$\(|release\/|sudo |=\S+ )tocsin ([a-z][a-z-]*)([^#|)\n]*)/) {
            let command = try #require(Tocsin.commands.first { $0.name == call.1 }, "\(call.0)")
            for flag in call.2.components(separatedBy: " -- ")[0].replacing(/'[^']*'/, with: "").matches(
                of: /--[a-z-]+/)
            {
                #expect(command.help.contains(flag.0), "\(call.0)")
            }
        }
    }

    @Test(arguments: Manual.paths) func everyLinkLeadsSomewhere(page: String) throws {
        for link in try Manual(page).text.matches(of: /\]\(([^):#]*)#?([^):]*)\)/) {
            let path = link.1.isEmpty ? page : (page as NSString).deletingLastPathComponent + "/" + link.1
            #expect(FileManager.default.fileExists(atPath: Rig.path(path)), "\(link.0)")
            if !link.2.isEmpty { #expect(try Manual(path).anchors.contains(String(link.2)), "\(link.0)") }
        }
    }

    @Test func importsPointDownTheTableOfModules() throws {
        var places: [Substring: Int] = [:]
        for row in try Manual("docs/architecture.md").text.matches(of: /(?m)^\| (?:[A-Z]\w+ )?\| (`.+?) \|/) {
            for name in row.1.matches(of: /`(\w+)`/) {
                places[name.1 == "tocsin" ? name.1 : "Tocsin" + name.1] = places.count
            }
        }
        let files = try FileManager.default.subpathsOfDirectory(atPath: Rig.path("Sources"))
        for file in files where file.hasSuffix(".swift") && !file.hasPrefix("Platform/Embedding/") {
            let folders = file.split(separator: "/")
            let module = folders[0] == "tocsin" ? folders[0] : "Tocsin" + folders[1]
            let own = try #require(places[module], "\(file)")
            for name in try Manual("Sources/" + file).text.matches(of: /(?m)^ *import (Tocsin\w+)/) {
                #expect(places[name.1] ?? .min > own, "\(file) imports \(name.1)")
            }
        }
    }

    /// A shell with what the pages take for granted: a user, the topic `alerts`, and their variables.
    private func reader(of rig: Rig, named name: String) async throws -> (Shell, APIClient) {
        let (user, home) = (try await rig.user(name, password: "correct horse"), rig.newPath())
        try await user.createTopic("alerts")
        try FileManager.default.createDirectory(atPath: home + "/.local-cluster", withIntermediateDirectories: true)
        let files = [
            "password.txt": "correct horse\n", ".curlrc": "fail\nshow-error\nsilent\n",
            ".local-cluster/demo.header": "Authorization: Bearer \(user.token ?? "")\n",
        ]
        for (name, text) in files { try text.write(toFile: "\(home)/\(name)", atomically: false, encoding: .utf8) }
        var shell = Shell(rig, user: user)
        shell.environment["PATH"]? += ":" + Rig.path(".build/python/bin")
        if let ntfy = Ntfy.program { shell.environment["PATH"]? += ":" + (ntfy as NSString).deletingLastPathComponent }
        shell.environment.merge([
            "HOME": home, "HOST": "\(rig.nodes[0].address)", "TOKEN": user.token ?? "",
            "TOCSIN_ADMIN_TOKEN": rig.cluster.adminToken,
        ]) { $1 }
        return (shell, user)
    }
}
