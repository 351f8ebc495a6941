import Glibc

/// Watches the server and this process from when it is made.
struct Meter {
    /// The client has one thread, so near a whole core it cannot go faster.
    private static let busyCores = 0.85

    let startedAt: Nanoseconds
    private let processes: [Int32]
    private let server: Usage
    private let client: Usage

    init(serverProcesses: [Int32]) {
        processes = serverProcesses
        server = Usage(of: serverProcesses)
        client = Usage(of: [getpid()])
        startedAt = .now
    }

    func figures(_ name: String, counting unit: String, count: Int, endedAt: Nanoseconds, latencies: LatencyLog)
        -> Figures
    {
        let watched = Double(max(.now - startedAt, 1))
        let clientTime = Usage(of: [getpid()]).cpuTimes(since: client).values.reduce(0, +)
        let now = Usage(of: processes)
        func each(_ time: Nanoseconds) -> Double { Double(time) / 1e3 / Double(max(count, 1)) }

        let seconds = max(endedAt - startedAt, 1).inSeconds
        var figures = Figures(
            name: name, unit: unit, count: count, seconds: seconds, perSecond: Double(count) / seconds,
            client: .init(cores: Double(clientTime) / watched, cpuMicrosecondsEach: each(clientTime)))
        figures.latencyMilliseconds = Figures.Latency(latencies.total)
        figures.course = Figures.Course(latencies, count: count)
        if !processes.isEmpty {
            let times = now.cpuTimes(since: server)
            let total = times.values.reduce(0, +)
            figures.server = Figures.Server(
                cores: Double(total) / watched, cpuMicrosecondsEach: each(total),
                threads: times.filter { $0.value * 200 > total }.sorted { $0.value > $1.value }.map {
                    Figures.Thread(name: $0, cores: Double($1) / watched, cpuMicrosecondsEach: each($1))
                },
                memoryBytes: now.residentBytes, peakMemoryBytes: now.peakResidentBytes)
        }
        let own = figures.client.cores
        let servers = figures.server?.cores ?? 0
        let isMachineFull = own + servers > Self.busyCores * Double(sysconf(Int32(_SC_NPROCESSORS_ONLN)))
        if own > Self.busyCores || (isMachineFull && own > servers) {
            figures.warnings.append("The client was the bottleneck, so the server can do more than this.")
        }
        return figures
    }
}
