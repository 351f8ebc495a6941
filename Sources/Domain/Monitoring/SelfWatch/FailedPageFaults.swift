import TocsinCluster
import TocsinPaging
import TocsinRecords
import TocsinReplication

/// Words failed pages for the operator, as one fault for each topic. They hold ids, and none of a user's text.
package enum FailedPageFaults {
    /// Further topics are told of as the earlier ones are answered. The first limit keeps one user from hiding others.
    static let topicsPerOwnerLimit = 5
    static let topicLimit = 100
    static let exampleLimit = 3
    private static let subjectPrefix = "pages "

    static func subject(of topic: TopicID) -> String { "\(subjectPrefix)\(topic)" }

    static func includes(_ fault: NodeFault) -> Bool { fault.subject.hasPrefix(subjectPrefix) }

    static func faults(for pages: [FailedPage]) -> [NodeFault] {
        let oldestFirst = pages.sorted { ($0.openedAt, $0.id.key) < ($1.openedAt, $1.id.key) }
        var byTopic = Dictionary(grouping: oldestFirst, by: \.id.key.topic)
        var topicCounts: [UserID: Int] = [:]
        var faults: [NodeFault] = []
        for topic in oldestFirst.map(\.id.key.topic) where faults.count < topicLimit {
            guard let some = byTopic.removeValue(forKey: topic) else { continue }
            let owner = some.first?.team?.owner ?? topic.owner
            topicCounts[owner, default: 0] += 1
            if topicCounts[owner, default: 0] <= topicsPerOwnerLimit {
                faults.append(fault(for: some, in: topic))
            }
        }
        return faults
    }

    /// An alarm that cannot be stored is a page that failed before it began.
    package static func faults(forRefusedAlarmsOf owners: [UserID]) -> [NodeFault] {
        owners.map { owner in
            NodeFault(
                subject: "\(subjectPrefix)\(owner)", title: "Alarms of \(owner) are refused for lack of room",
                detail: "Their checks, rules or on-call notices page nobody. Raise their quota, have them delete "
                    + "topics, or make room on the disks. \"tocsin user storage\" shows what they keep.")
        }
    }

    /// One line for each topic or owner that any of the members reports.
    package static func lines(in reports: [NodeName: [NodeFault]]) -> [String] {
        let faults = reports.sorted { $0.key < $1.key }.flatMap(\.value).filter(includes)
        let lines = faults.map { ($0.subject, "\($0.title). \($0.detail)") }
        return Dictionary(lines) { first, _ in first }.values.sorted()
    }

    private static func fault(for pages: [FailedPage], in topic: TopicID) -> NodeFault {
        var sentences = pages.prefix(exampleLimit).map {
            "The incident \($0.id) \($0.hasReachedNobody ? "reaches nobody" : "has run out unanswered")."
        }
        if pages.count > exampleLimit { sentences.append("There are \(pages.count - exampleLimit) more.") }
        let advice = pages.first?.team.map { "Tell the managers of the team \($0)." }
        sentences.append(advice ?? "Tell the topic's owner, \(topic.owner).")
        return NodeFault(
            subject: subject(of: topic), title: "A page has failed in the topic \(topic)",
            detail: sentences.joined(separator: " "))
    }
}
