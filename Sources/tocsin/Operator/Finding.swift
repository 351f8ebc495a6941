import TocsinModel

/// One line of the doctor's report.
struct Finding: CustomStringConvertible {
    enum Level: String {
        case fine = "ok   "
        case note = "note "
        case fault = "FAULT"
    }

    /// Providers judge a signed token by its time, and the order of messages follows the clocks.
    static let clockToleranceMilliseconds: Int64 = 1000

    let level: Level
    let text: String

    init(_ level: Level, _ text: String) {
        self.level = level
        self.text = text
    }

    var description: String { "\(level.rawValue) \(text)" }

    static func about(_ status: ClusterStatus) -> [Finding] {
        var findings = status.nodes.compactMap { node -> Finding? in
            if !node.up {
                return Finding(.fault, "\(node.name) is down. Start it, or run \"tocsin cluster remove \(node.name)\".")
            }
            if !node.answered {
                return Finding(.fault, "\(node.name) is up, and this node cannot reach it at \(node.address).")
            }
            return node.writable
                ? nil : Finding(.fault, "\(node.name)'s disk refuses writes. Free some space, or replace it.")
        }
        if findings.isEmpty {
            findings.append(Finding(.fine, "Members up: \(status.nodes.map(\.name).joined(separator: ", "))."))
        }
        if status.nodes.count == 1 { findings.append(Finding(.note, "With one node, every message has one copy.")) }
        if !status.settled { findings.append(Finding(.note, "Some partitions are not whole on all their replicas.")) }
        let skewed = status.nodes.filter { $0.clockOffsetMilliseconds.magnitude > clockToleranceMilliseconds }
        findings += skewed.map {
            Finding(.fault, "\($0.name)'s clock is \($0.clockOffsetMilliseconds) ms from the cluster's. Run NTP on it.")
        }
        if skewed.isEmpty, status.nodes.count(where: \.answered) > 1 {
            findings.append(Finding(.fine, "The clocks agree to within a second."))
        }
        return findings
    }

    static func about(_ checkups: [Checkup], members: [String]) -> [Finding] {
        var findings = checkups.flatMap { checkup in
            checkup.providers.map {
                Finding($0.accepted ? .fine : .fault, "\(checkup.node), \($0.platform.rawValue): \($0.answer)")
            }
        }
        findings += Set(checkups.flatMap { $0.failedPages ?? [] }).sorted().map { Finding(.fault, $0) }
        for platform in Platform.allCases {
            let lacking = checkups.filter { !$0.providers.contains { $0.platform == platform } }.map(\.node)
            if !lacking.isEmpty, lacking.count == checkups.count {
                findings.append(Finding(.note, "\(platform.rawValue) is not set up, so its devices get no pushes."))
            } else if !lacking.isEmpty {
                findings.append(
                    Finding(
                        .fault,
                        "\(platform.rawValue) is not set up on \(lacking.joined(separator: ", ")), so pushes of their topics are late."
                    ))
            }
        }
        let addresses = Set(checkups.map(\.publicUrl))
        if addresses == [nil] {
            findings.append(Finding(.note, "--public-url is not set, so pushes cannot link to this server."))
        }
        if addresses.count > 1 {
            findings.append(Finding(.fault, "The nodes differ in --public-url. Give them all the same."))
        }
        let unchecked = members.filter { name in !checkups.contains { $0.node == name } }
        if !unchecked.isEmpty {
            findings.append(
                Finding(
                    .note, "The settings of \(unchecked.joined(separator: ", ")) were not checked. Add them to --url.")
            )
        }
        return findings
    }
}
