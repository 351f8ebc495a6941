import Testing
import TocsinAccounts
import TocsinCluster
import TocsinEventLoop
import TocsinInMemory
import TocsinModel
import TocsinRecords
import TocsinReplication
import TocsinTopics

@testable import TocsinMonitoring
@testable import TocsinPaging

@CoreActor
struct FailedPageTests {
    @Test(arguments: [(false, "reaches nobody"), (true, "has run out unanswered")])
    func theOperatorIsToldOnceUntilThePageIsAnswered(hasDevice: Bool, cause: String) async throws {
        let cluster = try await MemoryCluster()
        let ann = try await cluster.user("ann", hasDevice: hasDevice)
        var draft = MessageDraft(title: "Private words", body: "", key: "db", state: .firing, repeatSeconds: 5)
        draft.repeatForSeconds = 10
        let topic = try await cluster.publish(draft, to: "ops", as: ann, at: 0).topic.id
        await cluster.advance(seconds: 20)
        #expect((0..<3).flatMap { cluster[$0].paging.runner.failedPages }.count(where: \.isOwned) == 1)

        var findings = findings(in: cluster)
        let lines = FailedPageFaults.lines(in: findings.faults)
        #expect(lines.count == 1)
        #expect(lines.allSatisfy { $0.contains(cause) && $0.contains("\(topic)") && !$0.contains("Private") })
        let raised = findings.transitions(from: [])
        guard raised.count == 1, case .firing(let alarm, _, _) = raised[0] else {
            Issue.record("There should be one alarm: \(raised)")
            return
        }
        #expect(findings.transitions(from: [alarm]) == [])

        findings.operatorTopic = topic
        #expect(findings.transitions(from: []) == [])

        try await cluster.publish(MessageDraft(body: "Over", key: "db", state: .resolved), to: "ops", as: ann, at: 1)
        await cluster.advance(seconds: 1)
        guard case .resolved? = self.findings(in: cluster).transitions(from: [alarm]).first else {
            Issue.record("The alarm should be resolved")
            return
        }
    }

    @Test func oneUsersFailedPagesDoNotHideAnothers() async throws {
        let node = try await LoneNode()
        let ann = try await node.user("ann", hasDevice: false)
        let bob = try await node.user("bob", hasDevice: false)
        let draft = MessageDraft(body: "Down", state: .firing, repeatSeconds: 5)
        for number in 0..<8 { try await node.publish(draft, to: "ops\(number)", as: ann) }
        await node.advance(seconds: 1)
        let topic = try await node.publish(draft, to: "ops", as: bob).topic.id
        await node.advance(seconds: 10)
        let subjects = FailedPageFaults.faults(for: node.paging.runner.failedPages).map(\.subject)
        #expect(subjects.count == FailedPageFaults.topicsPerOwnerLimit + 1)
        #expect(subjects.last == FailedPageFaults.subject(of: topic))
    }

    private func findings(in cluster: MemoryCluster) -> ClusterFindings {
        let names = cluster.machines.map(\.name)
        let faults = names.indices.map { FailedPageFaults.faults(for: cluster[$0].paging.runner.failedPages) }
        return ClusterFindings(
            observer: names[0], members: names, down: [], faults: Dictionary(uniqueKeysWithValues: zip(names, faults)))
    }
}
