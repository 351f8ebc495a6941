import FoundationEssentials
import Glibc
import TocsinBench
import TocsinEventLoop
import TocsinHTTP
import TocsinUnicode

/// The command line of `tocsin bench`, checked.
@CoreActor
struct BenchOptions {
    private static let ranges: [String: ClosedRange<Int>] = [
        "nodes": 1...25, "seconds": 1...86_400, "messages": 1...30_000_000, "rate": 1...10_000_000,
        "connections": 1...50_000, "size": Plan.smallestBodyByteCount...256 * 1_024, "timeout": 1...3_600_000,
        "topics": 1...1_000_000, "users": 1...1_000_000, "streams": 1...1_000_000, "stalled": 0...1_000_000,
        "devices": 0...3_000_000, "window": 1...1_000_000, "batch": 1...100_000, "series": 1...10_000,
    ]

    let plan: Plan
    let nodeCount: Int
    /// Empty when the command starts a cluster.
    let addresses: [HostPort]
    let processes: [Int32]
    let credential: Target.Credential
    let receiver: HostPort?
    let printsJSON: Bool

    init(_ words: [String], environment: [String: String]) throws {
        let names = Plan.Workload.allCases.map(\.rawValue).joined(separator: ", ")
        let flags: Set = ["json", "keep", "members"]
        let any = try Arguments(words, options: Set(Self.ranges.keys).union(Self.textOptions), flags: flags)
        guard any.positionals.count == 1, let workload = Plan.Workload(rawValue: any.positionals[0].lowercased()) else {
            throw CommandError.usage("give one of these tests: \(names).")
        }
        let hasStreams = workload == .fanout || workload == .idle
        let arguments = try Arguments(
            words, options: Self.options(of: workload), flags: hasStreams ? flags : flags.subtracting(["members"]))
        plan = try Self.plan(workload, arguments)
        printsJSON = arguments.has("json")
        nodeCount = try Self.number("nodes", in: arguments) ?? 1
        addresses = try arguments.all("url").flatMap { $0.split(separator: ",", omittingEmptySubsequences: false) }
            .map { try Self.address(of: String($0).withoutOuterSpaces) }
        processes = try arguments.all("pid").flatMap { $0.split(separator: ",") }.map { text in
            guard let id = Int32(String(text).withoutOuterSpaces), access("/proc/\(id)/task", F_OK) == 0 else {
                throw CommandError.usage(
                    "--pid: there is no process \(String(reflecting: String(text))) on this machine.")
            }
            return id
        }
        if addresses.isEmpty {
            guard plan.api != .nats, workload != .fill, processes.isEmpty else {
                throw CommandError("fill, --pid and --api nats go with --url.")
            }
            credential = .user(nil)
        } else {
            guard arguments["nodes"] == nil else { throw CommandError.usage("give --nodes or --url, not both.") }
            credential = try Self.credential(for: plan.api, in: environment.filter { !$0.value.isEmpty })
        }
        let loopback = addresses.allSatisfy(\.isLoopback) ? HostPort(host: "127.0.0.1", port: 0) : nil
        receiver = workload == .push ? try arguments["receiver"].map { try HostPort(parsing: $0) } ?? loopback : nil
        guard workload != .push || receiver?.isWildcard == false else {
            throw CommandError.usage("--receiver needs the host and port by which the nodes reach this machine.")
        }
    }

    func checkFileLimit(_ limit: Int) throws {
        let needed = plan.connections + plan.streams + plan.stalledStreams + 100
        guard needed <= limit else {
            throw CommandError("this test needs \(needed) open files, and the limit is \(limit). Raise `ulimit -Hn`.")
        }
    }

    private static let textOptions: Set = ["api", "url", "pid", "receiver"]

    private static func options(of workload: Plan.Workload) -> Set<String> {
        let common: Set = ["api", "url", "pid", "nodes", "seconds", "size", "timeout"]
        let load = common.union(["messages", "rate", "connections"])
        return switch workload {
        case .publish, .catchup: load.union(["topics", "users"])
        case .fanout: load.union(["streams", "stalled", "window"])
        case .idle: common.union(["streams"])
        case .push: load.union(["devices", "window", "receiver"])
        case .fill: load.union(["topics", "users", "devices"])
        case .metrics: common.subtracting(["size"]).union(["rate", "connections", "batch", "series"])
        }
    }

    private static func plan(_ workload: Plan.Workload, _ arguments: Arguments) throws -> Plan {
        var plan = Plan(workload)
        let (seconds, messages) = (try number("seconds", in: arguments), try number("messages", in: arguments))
        if seconds != nil || messages != nil { (plan.seconds, plan.messages) = (seconds, messages) }
        plan.rate = try number("rate", in: arguments)
        let fields: [String: WritableKeyPath<Plan, Int>] = [
            "connections": \.connections, "size": \.bodyByteCount, "timeout": \.timeoutMilliseconds, "users": \.users,
            "topics": \.topics, "streams": \.streams, "stalled": \.stalledStreams, "devices": \.devices,
            "window": \.window, "batch": \.batchSize, "series": \.series,
        ]
        for (name, field) in fields { plan[keyPath: field] = try number(name, in: arguments) ?? plan[keyPath: field] }
        if arguments["topics"] == nil { plan.topics = workload == .fill ? plan.users : max(plan.topics, plan.users) }
        guard workload != .push || plan.devices > 0 else { throw CommandError("the push test needs a device.") }
        plan.hasMembers = arguments.has("members")
        plan.keepsData = plan.keepsData || arguments.has("keep")

        let apis: [Plan.API] =
            switch workload {
            case .publish: Plan.API.allCases
            case .fanout, .idle: [.native, .ntfy]
            case .catchup, .push, .fill, .metrics: [.native]
            }
        guard let api = Plan.API(rawValue: arguments["api"]?.lowercased() ?? "native"), apis.contains(api) else {
            throw CommandError.usage(
                "--api for \(workload) is one of: \(apis.map(\.rawValue).joined(separator: ", ")).")
        }
        plan.api = api
        return plan
    }

    /// Digits may be grouped, as in 10,000.
    private static func number(_ name: String, in arguments: Arguments) throws -> Int? {
        guard let text = arguments[name], let range = ranges[name] else { return nil }
        let groups = text.withoutOuterSpaces.split(omittingEmptySubsequences: false) { $0 == "," || $0 == "_" }
        guard groups.dropFirst().allSatisfy({ $0.count == 3 }), let value = Int(groups.joined()), range.contains(value)
        else {
            throw CommandError.usage("--\(name) takes a whole number from \(range.lowerBound) to \(range.upperBound).")
        }
        return value
    }

    private static func address(of text: String) throws -> HostPort {
        let parts = text.split(separator: "://", maxSplits: 1)
        let (scheme, rest) = parts.count == 2 ? (parts[0].lowercased(), parts[1]) : ("http", text[...])
        guard scheme != "https" else { throw CommandError("load tests do not speak TLS. Give a node's http address.") }
        guard scheme == "http" || scheme == "nats", rest.split(separator: "/").count == 1,
            let url = ParsedURL("http://" + rest), !url.hasUserInfo
        else {
            throw CommandError.usage("--url takes addresses such as http://127.0.0.1:7700, with no path or password.")
        }
        return HostPort(host: url.host, port: url.port)
    }

    /// The operator's token is never sent to what may be another product.
    private static func credential(for api: Plan.API, in environment: [String: String]) throws -> Target.Credential {
        let isUser = environment["TOCSIN_TOKEN"] != nil || api != .native
        let token = isUser ? environment["TOCSIN_TOKEN"] : try OperatorClient.token(of: .operator, in: environment)
        guard let token = token?.withoutOuterSpaces else { return .user(nil) }
        guard token.utf8.allSatisfy({ $0 >= 0x20 }) else { throw CommandError("the token holds a control character.") }
        return isUser ? .user(token) : .operator(token)
    }
}
