import TocsinCluster
import TocsinRecords
import TocsinReplication

/// One look at the whole cluster, and what it changes about the operators' incidents.
struct ClusterFindings: Sendable {
    private static let downPrefix = "down "

    let observer: NodeName
    let members: [NodeName]
    /// For long enough to say so.
    let down: Set<NodeName>
    /// Of the members that answered.
    let faults: [NodeName: [NodeFault]]
    /// The topic that is told. An alarm about its own failed pages would fail too, and so keep itself open.
    var operatorTopic: TopicID?

    func transitions(from open: [Board.Alarm]) -> [Transition] {
        var troubles: [String: (title: String, lines: [String])] = [:]
        for node in down {
            troubles["\(Self.downPrefix)\(node)"] = (
                "\(node) is down",
                ["\(observer) has not heard from it. \(members.count - down.count) of \(members.count) nodes are up."]
            )
        }
        for (node, found) in faults.sorted(by: { $0.key < $1.key }) {
            for fault in found where fault.subject != operatorTopic.map(FailedPageFaults.subject) {
                if FailedPageFaults.includes(fault) {
                    // Every replica of the topic says the same.
                    troubles[fault.subject] = (fault.title, [fault.detail])
                } else {
                    troubles[fault.subject, default: (fault.title, [])].lines.append("\(node): \(fault.detail)")
                }
            }
        }
        let known = Set(open.map(\.subject))
        let firing = troubles.filter { !known.contains($0.key) }.sorted { $0.key < $1.key }.map { subject, trouble in
            Transition.firing(
                Board.Alarm(subject: subject, title: trouble.title), body: trouble.lines.joined(separator: "\n"),
                priority: Transition.defaultPriority)
        }
        return firing + open.filter { troubles[$0.subject] == nil }.compactMap(resolution)
    }

    /// Nil while a node that could still have the trouble has not answered.
    private func resolution(of incident: Board.Alarm) -> Transition? {
        let words = incident.subject.split(separator: " ")
        let node = ["down", "disk", "clock"].contains(words.first) ? words.last.flatMap { NodeName(String($0)) } : nil
        func resolved(_ title: String, _ body: String) -> Transition {
            .resolved(subject: incident.subject, title: title, body: body)
        }
        if let node, !members.contains(node) {
            return resolved("Resolved: \(incident.title)", "\(node) has been removed from the cluster.")
        }
        let witnesses = node.map { [$0] } ?? members.filter { !down.contains($0) }
        guard witnesses.allSatisfy({ faults[$0] != nil }) else { return nil }
        guard let node, incident.subject.hasPrefix(Self.downPrefix) else {
            return resolved("Resolved: \(incident.title)", "No node that is up reports it any more.")
        }
        return resolved("\(node) is back", "\(members.count - down.count) of \(members.count) nodes are up.")
    }
}
