import FoundationEssentials
import Glibc
import TocsinBench
import TocsinEventLoop
import TocsinHarness
import TocsinModel

@CoreActor
enum BenchCommand {
    static let command = Command(
        "bench", "Put a cluster under load, and measure it",
        actions: Plan.Workload.allCases.map { workload in
            Action(workload.rawValue, options: BenchOptions.options(of: workload)) { try await run(workload, $0) }
        },
        actionNoun: "tests", options: BenchOptions.common,
        details: """
            It exits with 1 if a request failed, or a delivery was lost, repeated or out of order.

            The defaults:
              publish  --topics 1000 --users 1 --seconds 10
              alerts   --topics 100 --users 100 --devices 0 --window 1024 --seconds 10
              fanout   --streams 1000 --stalled 0 --window 64 --seconds 10
              idle     --streams 10000 --seconds 3
              catchup  --messages 100000 --topics 10 --users 1
              push     --devices 10000 --messages 5 --window 4
              fill     --users 10000 --devices 30000 --messages 100000 --topics 10000
              metrics  --batch 5000 --series 1000 --connections 8

            With --url it acts as the user of TOCSIN_TOKEN. Without that it makes users of its own, with the operator's
            token from TOCSIN_ADMIN_TOKEN or TOCSIN_ADMIN_TOKEN_FILE. --receiver is this machine's address as the nodes
            reach it, and must be in their --push-allow.

            Each stream has a user of its own, unless the test acts as one user or the server is another product.
            """)

    private static func run(_ workload: Plan.Workload, _ call: Invocation) async throws {
        let options = try BenchOptions(workload, call)
        try options.checkFileLimit(Machine.raiseFileLimit())
        let console = BenchConsole()
        defer { console.close() }
        let receiver = try options.receiver.map { try PushReceiver(at: $0) }
        defer { receiver?.close() }
        let cluster = options.addresses.isEmpty ? try makeCluster(size: options.nodeCount, receiver: receiver) : nil

        var bench: Bench?
        let result = await console.show(progress: { bench?.progress ?? "Starting the cluster" }) {
            try await cluster?.start()
            var endpoints: [Endpoint] = []
            for node in cluster?.nodes ?? [] { endpoints.append(try await Endpoint(node.address, node: node.name)) }
            for address in options.addresses { endpoints.append(try await Endpoint(address, node: nil)) }
            let target = Target(
                endpoints: endpoints, credential: cluster.map { .operator($0.adminToken) } ?? options.credential,
                processes: cluster?.nodes.compactMap(\.processID) ?? options.processes)
            let started = Bench(options.plan, against: target, receiver: receiver)
            bench = started
            return try await started.measure()
        }
        if case .success(let figures) = result {
            Terminal.output.write(
                options.printsJSON ? figures.map(jsonLine).joined() : FiguresTable(figures).description)
        }
        for node in cluster?.nodes ?? [] where node.shouldRun && !node.isRunning && console.interruption == nil {
            Terminal.errors.write("\(node.name) ended by itself.\n\(node.logTail)\n")
        }
        await cluster?.destroy()
        do {
            if cluster == nil { try await bench?.cleanUp() }
        } catch {
            Terminal.errors.write("tocsin: \(error)".printable + "\n")
        }
        if let signal = console.interruption { throw SilentExit(status: 128 + signal) }
        let phases = try result.get()
        if let reportFile = options.reportFile {
            let page = FiguresPage(phases, of: options.plan, nodeCount: cluster?.nodes.count ?? options.addresses.count)
            try reportFile.write(page.html)
        }
        guard phases.allSatisfy(\.faults.isEmpty) else { throw SilentExit(.failure) }
    }

    private static func jsonLine(_ phase: Figures) -> String {
        var phase = phase
        phase.course = nil
        return String(decoding: JSON.encode(phase), as: UTF8.self) + "\n"
    }

    private static func makeCluster(size: Int, receiver: PushReceiver?) throws -> LocalCluster {
        try LocalCluster(
            binary: try FileManager.default.destinationOfSymbolicLink(atPath: "/proc/self/exe"), size: size,
            arguments: ["--rate-limit", "0"] + (receiver.map { ["--push-allow", "\($0.address)"] } ?? []))
    }
}
