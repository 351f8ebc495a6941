import Foundation
import Testing
import TocsinEventLoop

@testable import TocsinSettings

/// The files that describe or hold settings must agree with the table of them.
struct ShippedSettingsTests {
    private let root = URL(filePath: #filePath).appending(path: "../../..").standardized

    private func text(_ path: String) throws -> String {
        try String(contentsOf: root.appending(path: path), encoding: .utf8)
    }

    @Test func theReferenceIsWhatTheTableYields() throws {
        let table = Setting.all
        let flags = table.filter { $0.kind != .secret }.map {
            "| `--\($0.name) \($0.placeholder)` | \($0.defaultText.isEmpty ? "" : "`\($0.defaultText)`") | \($0.summary) |\n"
        }
        let secrets = table.filter { $0.kind == .secret }.map {
            "| `\(Setting.variable(for: $0.name))` | \($0.summary) |\n"
        }
        let (page, marker) = (try text("docs/settings.md"), "<!-- `make docs` writes the rest. -->\n")
        let generated =
            page.components(separatedBy: marker)[0] + marker + "\n| Flag | Default | Meaning |\n|---|---|---|\n"
            + flags.joined() + "\n| Secret | Meaning |\n|---|---|\n" + secrets.joined()
        if ProcessInfo.processInfo.environment["REWRITE_DOCS"] != nil {
            try generated.write(to: root.appending(path: "docs/settings.md"), atomically: true, encoding: .utf8)
        }
        #expect(try text("docs/settings.md") == generated, "Run: make docs")
    }

    @Test func thePackagesFileWorksAsItIsAndWithEveryLineTurnedOn() throws {
        let (sandbox, file) = (try Sandbox(), try text("cluster/package/tocsin.yml"))
        #expect(try sandbox.settings(yaml: file).listen.isLoopback)
        let everything = file.replacing(/(?m)^#(?=[a-z])/, with: "")
            .replacing("/etc/tocsin/cluster-secret", with: try sandbox.file("secret", Sandbox.secret))
            .replacing("/etc/tocsin/metrics-token", with: try sandbox.file("token", Sandbox.secret))
        let settings = try sandbox.settings(yaml: everything)
        #expect(settings.join.count == 3 && settings.drainSeconds == 5 && settings.clusterSecret == Sandbox.secret)
    }

    @Test(arguments: ["compose/compose.yaml", "kubernetes/statefulset.yaml"])
    func aContainersVariablesAreSettings(file: String) throws {
        var variables = ["TOCSIN_CLUSTER_SECRET": Sandbox.secret]
        let recipe = try (text("cluster/Dockerfile") + text("cluster/" + file)).replacing("$(TOCSIN_NODE)", with: "a")
        for pair in recipe.matches(of: /(TOCSIN_\w+)(?:=|: |\n +value: )"?([^\s"$]+)/) {
            variables[String(pair.1)] = String(pair.2)
        }
        let settings = try Sandbox().settings("", variables)
        #expect(settings.listen.isWildcard && settings.peerListen.isWildcard && settings.drainSeconds > 0)
        #expect(settings.advertise?.port == 7701 && settings.join.first?.port == 7701)
    }
}
