import FoundationEssentials
import TocsinEventLoop
import TocsinHTTP
import TocsinHarness
import TocsinModel

extension StepRunner {
    /// A limit on file sizes holds for the node's log too, which gets this much room. The database is larger already.
    private static let logRoomBytes = 64 * 1_024

    func apply(_ verb: Scenario.Verb, to nodes: [NodeProcess]) async throws {
        let names = nodes.map(\.name)
        if let wanted = verb.needsRunningNode, let node = nodes.first(where: { $0.isRunning != wanted }) {
            throw ToolError(
                "\"\(verb.rawValue)\" needs \(node.name) to be \(wanted ? "running" : "killed or stopped")")
        }
        recorder.say(verb.sentence(about: names.joined(separator: " and ")))
        switch verb {
        case .kill:
            load.begin(.killed, on: names)
            for node in nodes { node.process?.send(.kill) }
            for node in nodes { try await node.kill() }
        case .stop:
            load.begin(.stopped, on: names)
            for node in nodes where try await node.stop() != .code(0) {
                recorder.fail("\(node.name) did not stop cleanly.")
            }
        case .start:
            try await start(nodes)
        case .freeze:
            load.begin(.frozen, on: names)
            for node in nodes { node.freeze() }
        case .thaw:
            for node in nodes { node.thaw() }
            for name in names { recorder.end([.frozen], on: name) }
        case .split:
            load.begin(.cutOff, on: names)
            for other in cluster.nodes where !names.contains(other.name) {
                for node in nodes { cluster.cut(between: node, and: other) }
            }
        case .wipe:
            for node in nodes { try node.wipe() }
        case .backup:
            for node in nodes {
                try? FileManager.default.removeItem(atPath: backupFile(of: node))
                try await run(binary, ["backup", backupFile(of: node), "--data", node.dataFolder])
            }
        case .restore:
            for node in nodes { try await run(binary, ["restore", backupFile(of: node), "--data", node.dataFolder]) }
        case .remove:
            for node in nodes { try await remove(node) }
        case .fillDisk:
            for node in nodes { try await fillDisk(of: node) }
        case .freeDisk:
            for node in nodes { try await freeDisk(of: node) }
        }
    }

    private func start(_ nodes: [NodeProcess]) async throws {
        let start = recorder.now
        for node in nodes { try await node.start() }
        for node in nodes {
            try await node.waitUntilReady()
            recorder.end([.killed, .stopped, .frozen, .diskFull, .joining], on: node.name, repairStart: start)
        }
    }

    /// A running node hands over what it holds, and then ends by itself.
    private func remove(_ node: NodeProcess) async throws {
        guard members.count > 1 else { throw ToolError("the last node cannot be removed") }
        let start = recorder.now
        load.begin(.leaving, on: [node.name])
        try await healthyClient(token: cluster.adminToken).send("DELETE", "/api/v1/cluster/nodes/\(node.name)")
            .requireSuccess()
        removed.insert(node.name)
        defer {
            load.endpoints.nodes.removeAll { $0.name == node.name }
            let kinds = recorder.openFaults.filter { $0.node == node.name }.map(\.kind)
            recorder.end(Set(kinds), on: node.name, repairStart: start)
        }
        guard node.isRunning else { return }
        try await Wait.until("\(node.name) has handed over its data and ended") { !node.isRunning }
        if try await node.stop() != .code(0) { recorder.fail("\(node.name) did not leave cleanly.") }
    }

    private func fillDisk(of node: NodeProcess) async throws {
        try await limitFileSize(of: node, to: "\(node.log.utf8.count + Self.logRoomBytes)")
        load.begin(.diskFull, on: [node.name])
        try await Wait.until("\(node.name) reports that its disk refuses writes") {
            try await node.client().send("GET", "/readyz").problem?.code == "storage_failing"
        }
    }

    private func freeDisk(of node: NodeProcess) async throws {
        let start = recorder.now
        try await limitFileSize(of: node, to: "unlimited")
        try await node.waitUntilReady()
        recorder.end([.diskFull], on: node.name, repairStart: start)
    }

    /// Sets the soft limit alone, since only root could raise the hard one again.
    private func limitFileSize(of node: NodeProcess, to bytes: String) async throws {
        guard let id = node.process?.id else { return }
        try await run("prlimit", ["--pid", "\(id)", "--fsize=\(bytes):"])
    }

    private func backupFile(of node: NodeProcess) -> String { node.dataFolder + ".backup" }

    private func run(_ program: String, _ arguments: [String]) async throws {
        let logFile = "\(cluster.folder)/command.log"
        try? FileManager.default.removeItem(atPath: logFile)
        let child = try ChildProcess(program, arguments, logFile: logFile)
        guard try await child.waitForExit() == .code(0) else {
            throw ToolError("\(program) failed: \(child.output.split(separator: "\n").joined(separator: " "))")
        }
    }
}

extension Scenario.Verb {
    /// Whether the node must be running or must not be. Nil when the verb applies to both.
    fileprivate var needsRunningNode: Bool? {
        switch self {
        case .kill, .stop, .freeze, .thaw, .fillDisk, .freeDisk: true
        case .start, .wipe, .restore: false
        case .split, .backup, .remove: nil
        }
    }

    fileprivate func sentence(about nodes: String) -> String {
        switch self {
        case .kill: "Kill \(nodes)"
        case .stop: "Stop \(nodes)"
        case .start: "Start \(nodes)"
        case .freeze: "Freeze \(nodes)"
        case .thaw: "Thaw \(nodes)"
        case .split: "Cut off \(nodes) from the rest"
        case .wipe: "Wipe the disk of \(nodes)"
        case .backup: "Back up \(nodes)"
        case .restore: "Restore the backup of \(nodes)"
        case .remove: "Remove \(nodes) from the cluster"
        case .fillDisk: "Fill the disk of \(nodes)"
        case .freeDisk: "Free the disk of \(nodes)"
        }
    }
}
