import TocsinEventLoop
import TocsinModel

enum ClusterCommand: Command {
    static let name = "cluster"
    static let summary = "Show the nodes, or remove one"
    static let help = """
        Usage: tocsin cluster status [--json] [--url URLS]
               tocsin cluster remove NAME [--no-wait] [--url URLS]

        status shows each node's partitions, messages, lag, clock offset and transfers.
        remove drains a live node, which then stops, or replaces a dead one. It shows progress until the data has moved.

        \(OperatorClient.help)
        """

    static let pollInterval = Duration.milliseconds(250)

    @CoreActor
    static func run(arguments: [String], environment: [String: String]) async throws -> Int32 {
        let arguments = try Arguments(arguments, options: ["url"], flags: ["json", "no-wait"])
        let words = arguments.positionals
        guard words == ["status"] || (words.count == 2 && words[0] == "remove") else {
            throw CommandError.usage("say \"tocsin cluster status\" or \"tocsin cluster remove NAME\".")
        }
        let client = try OperatorClient(arguments: arguments, environment: environment)
        if words[0] == "remove" { return try await remove(words[1], waits: !arguments.has("no-wait"), client: client) }
        let status: ClusterStatus = try await client.json("GET", "/api/v1/cluster")
        Terminal.output.write(
            arguments.has("json") ? String(decoding: JSON.encode(status), as: UTF8.self) + "\n" : text(of: status))
        return 0
    }

    @CoreActor
    private static func remove(_ name: String, waits: Bool, client: OperatorClient) async throws -> Int32 {
        _ = try await client.send("DELETE", "/api/v1/cluster/nodes/\(name.percentEncoded())")
        Terminal.output.write("\(name) is no longer a member. Its partitions move whether or not this command waits.\n")
        var shown = (line: "", at: Duration.zero)
        while waits {
            let status: ClusterStatus = try await client.json("GET", "/api/v1/cluster")
            if status.settled, !status.nodes.contains(where: { $0.name == name }) {
                Terminal.output.write("Done: every partition is whole on the \(status.nodes.count) remaining nodes.\n")
                break
            }
            let (line, now) = (progress(of: status), SystemClock.monotonic)
            if line != shown.line, now - shown.at >= .seconds(1) {
                Terminal.output.write(line.printable + "\n")
                shown = (line, now)
            }
            await CoreActor.loop.sleep(for: pollInterval)
        }
        return 0
    }

    private static func text(of status: ClusterStatus) -> String {
        var table = Table(headings: [
            "NODE", "STATE", "ZONE", "ADDRESS", "VERSION", "PARTITIONS", "MESSAGES", "LAG", "CLOCK", "TRANSFERS",
        ])
        for (node, isLeaving) in status.nodes.map({ ($0, false) }) + status.leaving.map({ ($0, true) }) {
            let state =
                isLeaving
                ? "leaving" : !node.up ? "down" : !node.answered ? "no answer" : node.writable ? "up" : "disk failing"
            let offset = node.clockOffsetMilliseconds
            let transfers = [(node.incoming, "in"), (node.outgoing, "out")].filter { $0.0 > 0 }.map { "\($0) \($1)" }
            let figures = [
                node.version, "\(node.partitions)", "\(node.messages)", "\(node.lag)",
                "\(offset > 0 ? "+" : "")\(offset) ms",
                transfers.joined(separator: ", "),
            ]
            table.add(
                ([node.name, state, node.zone, node.address] + figures.map { node.answered ? $0 : "" }).map {
                    $0.isEmpty ? "-" : $0
                })
        }
        let verdict =
            status.settled
            ? "Settled: every partition is whole on all its replicas." : "Not settled. " + progress(of: status)
        return "\(table)\n\(verdict.printable)\n"
    }

    private static func progress(of status: ClusterStatus) -> String {
        let nodes = status.nodes + status.leaving
        let (incoming, outgoing) = (nodes.reduce(0) { $0 &+ $1.incoming }, nodes.reduce(0) { $0 &+ $1.outgoing })
        let silent = status.nodes.filter { !$0.answered }.map(\.name)
        return
            "\(incoming) partitions to copy, \(outgoing) to hand over, \(nodes.reduce(0) { $0 &+ $1.lag }) writes behind."
            + (silent.isEmpty ? "" : " Waiting for \(silent.joined(separator: ", ")).")
    }
}
