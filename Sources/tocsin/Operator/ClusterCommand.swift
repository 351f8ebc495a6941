import TocsinEventLoop
import TocsinModel

extension Option {
    fileprivate static let noWait = Option(flag: "no-wait", "Return before the data has moved")
}

@CoreActor
enum ClusterCommand {
    static let command = Command(
        "cluster", "Show the nodes, or remove one",
        actions: [
            Action("status", run: showStatus),
            Action("remove", [Operand("NAME")], options: [.noWait], run: remove),
        ],
        options: [.url, .json],
        details: """
            status shows each node's partitions, messages, lag, clock offset and transfers. It exits with 1 if a member
            is down, does not answer, or has a disk that refuses writes.
            remove drains a live node, which then stops, or replaces a dead one. It shows progress until the data has
            moved.
            """,
        footer: NodeClient.operatorHelp)

    static let pollInterval = Duration.milliseconds(250)

    private static func showStatus(_ call: Invocation) async throws {
        let status: ClusterStatus = try await NodeClient(call, as: .operator).json("GET", "/api/v1/cluster")
        Terminal.output.write(call.has(.json) ? Invocation.jsonLine(status) : text(of: status))
        guard status.nodes.allSatisfy({ $0.up && $0.answered && $0.writable }) else { throw SilentExit(.failure) }
    }

    private static func remove(_ call: Invocation) async throws {
        let name = call.operands[0]
        let client = try NodeClient(call, as: .operator)
        try await client.send("DELETE", "/api/v1/cluster/nodes/\(name.percentEncoded())")
        Terminal.output.write("\(name) is no longer a member. Its partitions move whether or not this command waits.\n")
        if call.has(.noWait) { return }
        var shown = (line: "", at: Duration.zero)
        while true {
            let status: ClusterStatus = try await client.json("GET", "/api/v1/cluster")
            if status.settled, !status.nodes.contains(where: { $0.name == name }) {
                Terminal.output.write("Done: every partition is whole on the \(status.nodes.count) remaining nodes.\n")
                break
            }
            let line = progress(of: status)
            let now = SystemClock.monotonic
            if line != shown.line, now - shown.at >= .seconds(1) {
                Terminal.output.write(line.printable + "\n")
                shown = (line, now)
            }
            await CoreActor.loop.sleep(for: pollInterval)
        }
    }

    private static func text(of status: ClusterStatus) -> String {
        var table = Table(headings: [
            "NODE", "STATE", "ZONE", "ADDRESS", "VERSION", "PARTITIONS", "MESSAGES", "LAG", "CLOCK", "TRANSFERS",
        ])
        for (node, isLeaving) in status.nodes.map({ ($0, false) }) + status.leaving.map({ ($0, true) }) {
            let state = isLeaving ? "leaving" : Self.state(of: node)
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

    private static func state(of node: ClusterStatus.Node) -> String {
        guard node.up else { return "down" }
        guard node.answered else { return "no answer" }
        return node.writable ? "up" : "disk failing"
    }

    private static func progress(of status: ClusterStatus) -> String {
        let nodes = status.nodes + status.leaving
        let incoming = nodes.reduce(0) { $0 &+ $1.incoming }
        let outgoing = nodes.reduce(0) { $0 &+ $1.outgoing }
        let lag = nodes.reduce(0) { $0 &+ $1.lag }
        let silent = status.nodes.filter { !$0.answered }.map(\.name)
        return "\(incoming) partitions to copy, \(outgoing) to hand over, \(lag) writes behind."
            + (silent.isEmpty ? "" : " Waiting for \(silent.joined(separator: ", ")).")
    }
}
