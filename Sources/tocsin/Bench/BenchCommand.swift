import FoundationEssentials
import Glibc
import TocsinBench
import TocsinEventLoop
import TocsinHarness
import TocsinModel

enum BenchCommand: Command {
    static let name = "bench"
    static let summary = "Put a cluster under load, and measure it"
    static let help = """
        Usage: tocsin bench publish  [--topics 1000] [--users 1]
               tocsin bench fanout   [--streams 1000] [--members] [--stalled 0] [--window 64]
               tocsin bench idle     [--streams 10000] [--members] [--seconds 3]
               tocsin bench catchup  [--messages 100000] [--topics 10] [--users 1]
               tocsin bench push     [--devices 10000] [--messages 5] [--window 4] [--receiver HOST:PORT]
               tocsin bench fill     [--users 10000] [--devices 30000] [--messages 100000] [--topics 10000]
               tocsin bench metrics  [--batch 5000] [--series 1000] [--connections 8]

        It exits with 1 if a request failed, or a delivery was lost, repeated or out of order.

        The load:
          --seconds N, --messages N  When publishing ends (10 s for publish and fanout)
          --rate N                   Publishes a second; without it, as many as the server takes
          --connections N            Publishes in flight (64)
          --size N                   Bytes of text in a message (200)
          --timeout MILLISECONDS     How long to wait for a reply or an owed delivery (30000)
          --api native|ntfy|nats     ntfy is for publish, fanout and idle, and nats for publish
          --json                     One object a line, in place of the table

        The servers:
          --nodes N                  Starts a throwaway cluster of this size (1)
          --url URLS                 Uses running servers instead (comma-separated, without TLS)
          --pid IDS                  Their processes on this machine, for CPU and memory
          --keep                     Leaves the test's users and topics on them, as fill always does

        With --url it acts as the user of TOCSIN_TOKEN. Without that it makes users of its own, with the operator's token
        from TOCSIN_ADMIN_TOKEN or TOCSIN_ADMIN_TOKEN_FILE. --receiver is this machine's address as the nodes reach it,
        and must be in their --push-allow.
        """

    @CoreActor
    static func run(arguments: [String], environment: [String: String]) async throws -> Int32 {
        let options = try BenchOptions(arguments, environment: environment)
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
            for address in cluster?.nodes.map(\.address) ?? options.addresses {
                endpoints.append(try await Endpoint(address))
            }
            let target = Target(
                endpoints: endpoints, credential: cluster.map { .operator($0.adminToken) } ?? options.credential,
                processes: cluster?.nodes.compactMap(\.processID) ?? options.processes)
            let started = Bench(options.plan, against: target, receiver: receiver)
            bench = started
            return try await started.measure()
        }
        if case .success(let figures) = result {
            let lines = figures.map { String(decoding: JSON.encode($0), as: UTF8.self) + "\n" }
            Terminal.output.write(options.printsJSON ? lines.joined() : FiguresTable(figures).description)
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
        if let signal = console.interruption { return 128 + signal }
        return try result.get().allSatisfy(\.faults.isEmpty) ? 0 : 1
    }

    @CoreActor
    private static func makeCluster(size: Int, receiver: PushReceiver?) throws -> LocalCluster {
        try LocalCluster(
            binary: try FileManager.default.destinationOfSymbolicLink(atPath: "/proc/self/exe"), size: size,
            arguments: ["--rate-limit", "0"] + (receiver.map { ["--push-allow", "\($0.address)"] } ?? []))
    }
}
