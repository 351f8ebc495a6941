import FoundationEssentials
import Glibc
import TocsinDrill
import TocsinEventLoop
import TocsinHarness

extension Option {
    fileprivate static let list = Option(flag: "list", "List the built-in scenarios")
    fileprivate static let seed = Option("seed", "N", "Seeds the drill's random choices")
    fileprivate static let html = Option("html", "FILE", "Also write the report as a web page")
    fileprivate static let observe = Option("observe", "URLS", "Check your own nodes, in place of a scenario")
    fileprivate static let seconds = Option("seconds", "N", "How long --observe runs")
    fileprivate static let receiver = Option("receiver", "HOST:PORT", "Where --observe receives pushes")
}

@CoreActor
enum DrillCommand {
    static let command = Command(
        "drill", "Break a cluster under load, and check its promises",
        operands: [Operand("SCENARIO|FILE|all", .optional)],
        options: [.list, .seed, .html, .json, .observe, .seconds, .receiver],
        details: """
            A drill starts a local cluster, publishes, streams and receives pushes, causes faults, and checks what it
            recorded. The default scenario is kill-owner. It exits with 1 if a promise was broken.

            --observe runs the load and the checks against your own nodes (comma-separated) while you cause the faults,
            until Ctrl-C or for --seconds. It makes users of its own and deletes them, with the operator's token from
            TOCSIN_ADMIN_TOKEN, TOCSIN_ADMIN_TOKEN_FILE or TOCSIN_TOKEN. --receiver is this machine's address as the
            nodes reach it, and must be in their --push-allow.
            """,
        run: run)

    private static func run(_ call: Invocation) async throws {
        if call.has(.list) { return try list() }
        guard let seed = UInt64(call[.seed] ?? "\(Int.random(in: 1..<1_000_000))") else {
            throw CommandError.usage("--seed takes a whole number that is not negative.")
        }
        try check(call)
        let reportFile = try call[.html].map(ReportFile.init)
        let console = DrillConsole(printsJSON: call.has(.json))
        defer { console.close() }
        if call[.observe] != nil {
            try await console.show(try observedDrill(call, seed: seed))
        } else {
            let binary = try FileManager.default.destinationOfSymbolicLink(atPath: "/proc/self/exe")
            for scenario in try Scenario.chosen(by: call.operands.first) where !console.isInterrupted {
                try await console.show(LocalDrill(scenario, binary: binary, seed: seed))
            }
        }
        console.summarize()
        if !console.reports.isEmpty { try reportFile?.write(ReportPage.html(of: console.reports)) }
        throw SilentExit(status: console.exitStatus)
    }

    private static func check(_ call: Invocation) throws {
        let observes = call[.observe] != nil
        guard !observes || call.operands.isEmpty else {
            throw CommandError.usage("give one scenario, or \"all\", or --observe.")
        }
        guard observes || (call[.seconds] ?? call[.receiver]) == nil else {
            throw CommandError.usage("--seconds and --receiver go with --observe.")
        }
    }

    private static func list() throws {
        var table = Table(headings: ["SCENARIO", "NODES", "WHAT HAPPENS"])
        for scenario in try Scenario.builtIn { table.add([scenario.name, "\(scenario.nodeCount)", scenario.summary]) }
        Terminal.output.write("\(table)")
    }

    private static func observedDrill(_ call: Invocation, seed: UInt64) throws -> ObservedDrill {
        let limit = ObservedDrill.longestSeconds
        guard let seconds = Int(call[.seconds] ?? "\(limit)"), (1...limit).contains(seconds) else {
            throw CommandError.usage("--seconds takes a number from 1 to \(limit).")
        }
        let receiver = try call[.receiver].map { try HostPort(parsing: $0) }
        guard receiver?.isWildcard != true else {
            throw CommandError.usage("--receiver needs the host by which the nodes reach this machine.")
        }
        let urls = try call.givenNodes(.observe) ?? Invocation.defaultNodes
        APIClient.caFile = call.caFile
        return try ObservedDrill(
            urls: urls, operatorToken: call.operatorToken(), receiver: receiver, seconds: seconds, seed: seed)
    }
}
