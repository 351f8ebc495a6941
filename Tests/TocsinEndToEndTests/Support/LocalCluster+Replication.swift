import TocsinEventLoop
import TocsinHTTP
import TocsinHarness
import TocsinModel

extension LocalCluster {
    /// Returns once every node that is running has all that was written before the call. It ignores frozen nodes and
    /// those whose disks refuse writes, and returns at once while a link is cut.
    func waitUntilReplicated() async throws {
        guard cuts.isEmpty, activeNodes.count > 1 else { return }
        // A node's question follows its own writes down each link, so every node must ask.
        for asker in activeNodes {
            var caughtUp: Set<String> = []
            try await Wait.until("every node has the writes of \(asker.name); only \(caughtUp) do") {
                // A node that speaks only HTTPS, or that has not joined, cannot be asked.
                guard cuts.isEmpty, asker.isActive, let status = try? await asker.client(token: adminToken).cluster()
                else { return true }
                caughtUp.formUnion(status.nodes.filter { $0.answered && ($0.lag == 0 || !$0.writable) }.map(\.name))
                return caughtUp.isSuperset(of: Set(status.nodes.map(\.name)).intersection(activeNodes.map(\.name)))
            }
        }
    }

    /// A node waits 0.5 s for every replica of a setting, and 2 s for a message's second copy, and then answers with
    /// the copies that it has. An overloaded machine runs those waits out, so this does the rest of the waiting.
    func waitForMissingCopies(of reply: OutgoingResponse, to path: String) async {
        guard let copies = reply.copies, nodes.count > 1 else { return }
        let route = path.prefix { $0 != "?" }
        let isSetting =
            ["/api/v1/", "/tcm/", "/ping/"].contains(where: route.hasPrefix)
            && !["/messages", "/create-message", "/write"].contains(where: route.hasSuffix)
        let madeTopic = reply.text.contains(#""topicCreated":true"#)
        let expected = isSetting ? activeNodes.count : min(2, activeNodes.count)
        guard copies < expected || madeTopic else { return }
        // A test may keep nodes apart by other means than a cut. One that needs the copies fails at its next step.
        try? await waitUntilReplicated()
    }

    private var activeNodes: [NodeProcess] { nodes.filter(\.isActive) }
}

extension NodeProcess {
    /// Whether the process is running and not frozen.
    fileprivate var isActive: Bool {
        guard isRunning, let processID else { return false }
        let status = String(decoding: ProcFiles.contents(of: "/proc/\(processID)/status"), as: UTF8.self)
        return !status.contains("State:\tT")
    }
}

extension APIClient {
    /// Returns the cluster's status once every member has given its figures. One that is slow to answer shows zeros.
    func completeStatus() async throws -> ClusterStatus {
        var status = try await cluster()
        try await Wait.until("every node gives its figures: \(status)") {
            if !status.nodes.allSatisfy(\.answered) { status = try await cluster() }
            return status.nodes.allSatisfy(\.answered)
        }
        return status
    }

    /// Repeats a write until a reply reports a number of copies in `range`, since a slow replica is not waited for.
    func waitForCopies(_ range: ClosedRange<Int>, of line: String, headers: Headers = []) async throws {
        var copies: Int?
        try await Wait.until("\(line) has \(range) copies, and not \(copies ?? 0)") {
            copies = try await send(line, headers: headers).copies
            return range.contains(copies ?? 0)
        }
    }
}
