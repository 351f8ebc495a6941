import FoundationEssentials
import TocsinEventLoop
import TocsinHTTP

/// One `tocsin serve`. It keeps its name, ports, data folder and log file from one start to the next.
@CoreActor
package final class NodeProcess {
    private static let logTailLines = 40
    private static let crashLines = 30

    package let name: String
    package let dataFolder: String
    /// Added to the flags that give the name, folder and ports, from the next start on.
    package var arguments: [String] = []
    package var environment: [String: String] = [:]
    /// A program and its flags, which replaces itself with the node.
    package var launcher: [String] = []
    /// Whether the node has been started and not since been told to end.
    package private(set) var shouldRun = false

    package private(set) var process: ChildProcess?
    /// Stands in front of the peer port, if links are to be cut.
    var proxy: LinkProxy?

    private let binary: String
    private let logFile: String
    private let clientPort: PortLease
    private let peerPort: PortLease

    package init(name: String, binary: String, in folder: String) throws(ToolError) {
        self.name = name
        self.binary = binary
        dataFolder = "\(folder)/\(name)"
        logFile = "\(folder)/\(name).log"
        clientPort = try PortLease()
        peerPort = try PortLease()
    }

    package var address: HostPort { clientPort.address }
    package var peerAddress: HostPort { peerPort.address }
    /// Where other nodes dial this one.
    package var advertisedAddress: HostPort { proxy?.address ?? peerAddress }
    package var isRunning: Bool { process != nil && process?.exit == nil }
    package var processID: Int32? { process?.id }
    /// The output of every start so far.
    package var log: String { process?.output ?? "" }

    /// The last lines of the log. After a crash they end in the first stack frames, which the registers would bury.
    package var logTail: String {
        let lines = log.utf8.split(separator: UInt8(ascii: "\n")).map { String(decoding: $0, as: UTF8.self) }
        let end = lines.lastIndex { $0.hasPrefix("*** Program crashed") }.map { $0 + Self.crashLines } ?? lines.count
        return (["--- end of \(name).log"] + lines.prefix(end).suffix(Self.logTailLines)).joined(separator: "\n")
    }

    package func client(token: String? = nil) -> APIClient {
        APIClient(url: "http://\(address)", token: token)
    }

    /// Starts the process and waits for nothing.
    @discardableResult
    package func launch() throws(ToolError) -> ChildProcess {
        guard !isRunning else { throw ToolError("\(name) is already running") }
        var flags = ["--node", name, "--data", dataFolder, "--listen", "\(address)", "--peer-listen", "\(peerAddress)"]
        if let proxy { flags += ["--advertise", "\(proxy.address)"] }
        let command = launcher + [binary, "serve"] + flags + arguments
        let child = try ChildProcess(command[0], Array(command.dropFirst()), environment: environment, logFile: logFile)
        process = child
        return child
    }

    /// Returns once the node answers `/healthz`. It may not be ready until its peers run too.
    package func start() async throws(ToolError) {
        let child = try launch()
        shouldRun = true
        try await waitForSuccess(of: "/healthz")
        guard let proxy else { return }
        try await Wait.until("\(name) opens its peer port") {
            ProcFiles.owner(localPort: peerAddress.port, remotePort: 0, among: [child.id]) != nil
        }
        try proxy.open()
    }

    package func waitUntilReady() async throws(ToolError) {
        try await waitForSuccess(of: "/readyz")
    }

    /// Sends SIGTERM and waits for the end.
    @discardableResult
    package func stop() async throws(ToolError) -> ChildProcess.Exit {
        guard let process else { throw ToolError("\(name) was never started") }
        shouldRun = false
        defer { proxy?.refuseConnections() }
        process.send(.terminate)
        process.send(.thaw)
        return try await process.waitForExit()
    }

    /// Sends SIGKILL and waits for the end.
    package func kill() async throws(ToolError) {
        shouldRun = false
        proxy?.refuseConnections()
        process?.send(.kill)
        try await process?.waitForExit()
    }

    package func freeze() {
        process?.send(.freeze)
    }

    package func thaw() {
        process?.send(.thaw)
    }

    /// Removes the data folder of a node that is not running.
    package func wipe() throws {
        guard !isRunning else { throw ToolError("\(name) must end before it is wiped") }
        try FileManager.default.removeItem(atPath: dataFolder)
    }

    private func waitForSuccess(of path: String) async throws(ToolError) {
        try await Wait.until("\(name) answers \(path) with 200") {
            guard isRunning else { return true }
            return try await client().send("GET", path).status == 200
        }
        guard isRunning else { throw ToolError("\(name) ended before it answered \(path)\n\(logTail)") }
    }
}
