import FoundationEssentials
import Glibc
import TocsinDrill
import TocsinEventLoop
import TocsinHarness

enum DrillCommand: Command {
    static let name = "drill"
    static let summary = "Break a cluster under load, and check its promises"
    static let help = """
        Usage: tocsin drill [SCENARIO | FILE | all] [--seed N] [--json] [--html FILE]
               tocsin drill --observe URLS [--seconds N] [--receiver HOST:PORT] [--json] [--html FILE]
               tocsin drill --list

        A drill starts a local cluster, publishes, streams and receives pushes, causes faults, and checks what it
        recorded. The default scenario is kill-owner. It exits with 1 if a promise was broken.

        --observe runs the load and the checks against your own nodes (comma-separated) while you cause the faults,
        until Ctrl-C or for --seconds. It makes users of its own and deletes them, with the operator's token from
        TOCSIN_ADMIN_TOKEN, TOCSIN_ADMIN_TOKEN_FILE or TOCSIN_TOKEN. --receiver is this machine's address as the nodes
        reach it, and must be in their --push-allow.
        """

    @CoreActor
    static func run(arguments: [String], environment: [String: String]) async throws -> Int32 {
        let arguments = try Arguments(
            arguments, options: ["seed", "html", "observe", "seconds", "receiver"], flags: ["list", "json"])
        if arguments.has("list") { return try list() }
        guard let seed = UInt64(arguments["seed"] ?? "\(Int.random(in: 1..<1_000_000))") else {
            throw CommandError.usage("--seed takes a whole number that is not negative.")
        }
        try check(arguments)
        let console = DrillConsole(printsJSON: arguments.has("json"))
        defer { console.close() }
        if arguments["observe"] != nil {
            try await console.show(try observedDrill(arguments, environment: environment, seed: seed))
        } else {
            let binary = try FileManager.default.destinationOfSymbolicLink(atPath: "/proc/self/exe")
            for scenario in try Scenario.chosen(by: arguments.positionals.first) where !console.isInterrupted {
                try await console.show(LocalDrill(scenario, binary: binary, seed: seed))
            }
        }
        console.summarize()
        if let path = arguments["html"], !console.reports.isEmpty {
            do {
                try Data(ReportPage.html(of: console.reports).utf8).write(to: URL(filePath: path))
            } catch {
                throw CommandError("cannot write \(path): \(error)")
            }
        }
        return console.exitStatus
    }

    private static func check(_ arguments: Arguments) throws {
        let observes = arguments["observe"] != nil
        guard arguments.positionals.count <= (observes ? 0 : 1) else {
            throw CommandError("give one scenario, or \"all\", or --observe.")
        }
        guard observes || (arguments["seconds"] ?? arguments["receiver"]) == nil else {
            throw CommandError.usage("--seconds and --receiver go with --observe.")
        }
        // Told now, and not after the drills have run.
        if let path = arguments["html"] {
            guard access(path + "/", F_OK) != 0 else { throw CommandError("\(path) is a folder. --html takes a file.") }
            let exists = access(path, F_OK) == 0
            guard access(exists ? path : URL(filePath: path).deletingLastPathComponent().path, W_OK) == 0 else {
                throw CommandError("cannot write \(path): \(String(cString: strerror(errno))).")
            }
        }
    }

    private static func list() throws -> Int32 {
        var table = Table(headings: ["SCENARIO", "NODES", "WHAT HAPPENS"])
        for scenario in try Scenario.builtIn { table.add([scenario.name, "\(scenario.nodeCount)", scenario.summary]) }
        Terminal.output.write("\(table)")
        return 0
    }

    @CoreActor
    private static func observedDrill(_ arguments: Arguments, environment: [String: String], seed: UInt64) throws
        -> ObservedDrill
    {
        let limit = ObservedDrill.longestSeconds
        guard let seconds = Int(arguments["seconds"] ?? "\(limit)"), (1...limit).contains(seconds) else {
            throw CommandError.usage("--seconds takes a number from 1 to \(limit).")
        }
        let receiver = try arguments["receiver"].map { try HostPort(parsing: $0) }
        guard receiver?.isWildcard != true else {
            throw CommandError.usage("--receiver needs the host by which the nodes reach this machine.")
        }
        let client = try OperatorClient(arguments: arguments, option: "observe", environment: environment)
        APIClient.caFile = client.caFile
        return try ObservedDrill(
            urls: client.urls, operatorToken: client.token, receiver: receiver, seconds: seconds, seed: seed)
    }
}
