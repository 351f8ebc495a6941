import FoundationEssentials
import Glibc
import TocsinBench
import TocsinEventLoop
import TocsinHTTP
import TocsinUnicode

extension Option {
    fileprivate static let seconds = Option("seconds", "N", "Stop publishing after this long")
    fileprivate static let messages = Option("messages", "N", "Stop publishing after this many")
    fileprivate static let rate = Option("rate", "N", "Publishes a second; without it, as many as the server takes")
    fileprivate static let connections = Option("connections", "N", "Publishes in flight (64)")
    fileprivate static let size = Option("size", "N", "Bytes of text in a message (200)")
    fileprivate static let timeout = Option(
        "timeout", "MILLISECONDS", "How long to wait for a reply or an owed delivery (30000)")
    fileprivate static let topics = Option("topics", "N", "Topics to publish to")
    fileprivate static let users = Option("users", "N", "Users who own the topics")
    fileprivate static let streams = Option("streams", "N", "Open streams")
    fileprivate static let members = Option(
        flag: "members", "Insist on a user for each stream, also with --api ntfy and --url")
    fileprivate static let oneUser = Option(flag: "one-user", "Let all streams be one user's")
    fileprivate static let relayed = Option(flag: "relayed", "Open the streams at nodes that do not store the topic")
    fileprivate static let stalled = Option("stalled", "N", "Further streams that never read")
    fileprivate static let window = Option("window", "N", "How many messages publishing may be ahead of delivery")
    fileprivate static let devices = Option("devices", "N", "Devices to register; in alerts, for each user")
    fileprivate static let receiver = Option("receiver", "HOST:PORT", "Where the pushes are received")
    fileprivate static let batch = Option("batch", "N", "Points in one write")
    fileprivate static let series = Option("series", "N", "Distinct series")
    fileprivate static let api = Option(
        "api", "native|ntfy|nchan|nats", "ntfy and nchan are for publish, fanout and idle, and nats for publish",
        suggestions: .cases(of: Plan.API.self))
    fileprivate static let nodes = Option("nodes", "N", "Start a throwaway cluster of this size (1)")
    fileprivate static let servers = Option("url", "URLS", "Use running servers instead (comma-separated, without TLS)")
    fileprivate static let pid = Option("pid", "IDS", "Their processes on this machine, for CPU and memory")
    fileprivate static let dataName = Option(
        "name", "WORD", "Keep the users and topics under this name, and use those that an earlier test left")
    fileprivate static let html = Option("html", "FILE", "Also write the report as a web page")
    fileprivate static let keep = Option(flag: "keep", "Leave the test's users and topics on them, as fill always does")
}

/// The command line of `tocsin bench`, checked.
@CoreActor
struct BenchOptions {
    /// The options that every test has.
    static let common: [Option] = [.seconds, .timeout, .api, .nodes, .servers, .pid, .keep, .json, .html]
    /// One more than the replicas that a topic has by default.
    private static let relayedNodeCount = 4

    let plan: Plan
    let nodeCount: Int
    /// Empty when the command starts a cluster.
    let addresses: [HostPort]
    let processes: [Int32]
    let credential: Target.Credential
    let receiver: HostPort?
    let printsJSON: Bool
    let reportFile: ReportFile?

    init(_ workload: Plan.Workload, _ call: Invocation) throws {
        var plan = try Self.plan(workload, call)
        printsJSON = call.has(.json)
        reportFile = try call[.html].map(ReportFile.init)
        nodeCount = try call.number(.nodes, in: 1...25) ?? (plan.isRelayed ? Self.relayedNodeCount : 1)
        addresses = try call.all(.servers).flatMap { try Self.addresses(in: $0) }
        processes = try call.all(.pid).flatMap { $0.split(separator: ",") }.map { text in
            guard let id = Int32(String(text).withoutOuterSpaces), access("/proc/\(id)/task", F_OK) == 0 else {
                throw CommandError.usage(
                    "--pid: there is no process \(String(reflecting: String(text))) on this machine.")
            }
            return id
        }
        if addresses.isEmpty {
            guard plan.api != .nats, plan.api != .nchan, workload != .fill, processes.isEmpty else {
                throw CommandError.usage("fill, --pid, --api nats and --api nchan go with --url.")
            }
            credential = .user(nil)
        } else {
            guard call[.nodes] == nil else { throw CommandError.usage("give --nodes or --url, not both.") }
            guard !plan.isRelayed else { throw CommandError.usage("--relayed goes with --nodes, not with --url.") }
            credential = try Self.credential(for: plan.api, call)
            // Only the operator can make a user for each stream.
            if case .user = credential, !call.has(.members) { plan.hasMembers = false }
        }
        self.plan = plan
        let isPushed = [.push, .alerts].contains(workload) && plan.devices > 0
        let loopback = addresses.allSatisfy(\.isLoopback) ? HostPort(host: "127.0.0.1", port: 0) : nil
        receiver = isPushed ? try call[.receiver].map { try HostPort(parsing: $0) } ?? loopback : nil
        guard !isPushed || receiver?.isWildcard == false else {
            throw CommandError.usage("--receiver needs the host and port by which the nodes reach this machine.")
        }
    }

    func checkFileLimit(_ limit: Int) throws {
        let needed = plan.connections + plan.streams + plan.stalledStreams + 100
        guard needed <= limit else {
            throw CommandError("this test needs \(needed) open files, and the limit is \(limit). Raise `ulimit -Hn`.")
        }
    }

    static func options(of workload: Plan.Workload) -> [Option] {
        let load: [Option] = [.messages, .rate, .connections, .size]
        return switch workload {
        case .publish: [.topics, .users, .dataName] + load
        case .catchup: [.topics, .users] + load
        case .alerts: [.topics, .users, .dataName, .devices, .window, .receiver, .messages, .rate, .connections]
        case .fanout: [.streams, .members, .oneUser, .relayed, .stalled, .window] + load
        case .idle: [.streams, .members, .oneUser, .size]
        case .push: [.devices, .window, .receiver] + load
        case .fill: [.topics, .users, .devices] + load
        case .metrics: [.batch, .series, .rate, .connections]
        }
    }

    private static func plan(_ workload: Plan.Workload, _ call: Invocation) throws -> Plan {
        var plan = Plan(workload)
        if call.has(.seconds) || call.has(.messages) {
            plan.seconds = try call.number(.seconds, in: 1...86_400)
            plan.messages = try call.number(.messages, in: 1...30_000_000)
        }
        plan.rate = try call.number(.rate, in: 1...10_000_000)
        let fields: [(Option, WritableKeyPath<Plan, Int>, ClosedRange<Int>)] = [
            (.connections, \.connections, 1...50_000),
            (.size, \.bodyByteCount, Plan.smallestBodyByteCount...262_144),
            (.timeout, \.timeoutMilliseconds, 1...3_600_000),
            (.users, \.users, 1...1_000_000),
            (.topics, \.topics, 1...1_000_000),
            (.streams, \.streams, 1...1_000_000),
            (.stalled, \.stalledStreams, 0...1_000_000),
            (.devices, \.devices, 0...3_000_000),
            (.window, \.window, 1...1_000_000),
            (.batch, \.batchSize, 1...100_000),
            (.series, \.series, 1...10_000),
        ]
        for (option, field, range) in fields {
            if let number = try call.number(option, in: range) { plan[keyPath: field] = number }
        }
        if !call.has(.topics) { plan.topics = workload == .fill ? plan.users : max(plan.topics, plan.users) }
        guard workload != .push || plan.devices > 0 else { throw CommandError.usage("the push test needs a device.") }
        guard !(call.has(.members) && call.has(.oneUser)) else {
            throw CommandError.usage("give --members or --one-user, not both.")
        }
        plan.hasMembers = !call.has(.oneUser)
        plan.isRelayed = call.has(.relayed)
        plan.name = try dataName(call)
        plan.keepsData = plan.keepsData || call.has(.keep) || plan.name != nil

        let apis: [Plan.API] =
            switch workload {
            case .publish: Plan.API.allCases
            case .fanout, .idle: [.native, .ntfy, .nchan]
            case .alerts, .catchup, .push, .fill, .metrics: [.native]
            }
        guard let api = Plan.API(rawValue: call[.api]?.lowercased() ?? "native"), apis.contains(api) else {
            throw CommandError.usage(
                "--api for \(workload) is one of: \(apis.map(\.rawValue).joined(separator: ", ")).")
        }
        plan.api = api
        return plan
    }

    private static func dataName(_ call: Invocation) throws -> String? {
        guard let name = call[.dataName] else { return nil }
        guard (1...20).contains(name.count), name.allSatisfy({ $0.isASCII && ($0.isLowercase || $0.isNumber) }) else {
            throw CommandError.usage("--name takes up to 20 lower-case letters and digits.")
        }
        guard !call.has(.devices) else {
            throw CommandError.usage("give --name or --devices, not both: later tests would push to these devices.")
        }
        return name
    }

    private static func addresses(in list: String) throws -> [HostPort] {
        // Only the host and the port are used, so a NATS server's address can be read as an http one.
        try Invocation.nodes(in: list.lowercased().replacing("nats://", with: "http://")).map { node in
            guard !node.hasPrefix("https:") else {
                throw CommandError.usage("load tests do not speak TLS. Give a node's http address.")
            }
            guard !node.dropFirst("http://".count).contains("/"), let url = ParsedURL(node) else {
                throw CommandError.usage("--url takes addresses such as http://127.0.0.1:7700, with no path.")
            }
            return HostPort(host: url.host, port: url.port)
        }
    }

    /// The operator's token is never sent to what may be another product. Only Tocsin has members.
    private static func credential(for api: Plan.API, _ call: Invocation) throws -> Target.Credential {
        let isTocsin = api == .native || (api == .ntfy && call.has(.members))
        let isUser = call.userToken != nil || !isTocsin
        guard let token = isUser ? call.userToken : try call.operatorToken() else { return .user(nil) }
        guard token.utf8.allSatisfy({ $0 >= 0x20 }) else { throw CommandError("the token holds a control character.") }
        return isUser ? .user(token) : .operator(token)
    }
}
