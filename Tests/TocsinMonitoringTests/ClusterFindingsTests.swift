import Testing
import TocsinCluster
import TocsinRecords
import TocsinReplication

@testable import TocsinMonitoring

struct ClusterFindingsTests {
    private let nodes = ["a", "b", "c"].compactMap { NodeName($0) }
    private let shortage = NodeFault(subject: "copies", title: "Short", detail: "One disk.")

    private func changes(members: Int = 3, down: [Int] = [], answers: [[NodeFault]], open: [String]) -> [String] {
        let findings = ClusterFindings(
            observer: nodes[0], members: Array(nodes.prefix(members)), down: Set(down.map { nodes[$0] }),
            faults: Dictionary(uniqueKeysWithValues: zip(nodes, answers)))
        return findings.transitions(from: open.map { Board.Alarm(subject: $0, title: $0) }).map {
            if case .firing = $0 { "+\($0.subject)" } else { "-\($0.subject)" }
        }
    }

    @Test func aTroubleIsToldOnceHoweverManyNodesHaveIt() {
        #expect(changes(down: [2], answers: [[shortage], [shortage]], open: []) == ["+copies", "+down c"])
        #expect(changes(down: [2], answers: [[], [shortage]], open: ["copies", "down c"]) == [])
    }

    @Test func nothingIsResolvedOnTheWordOfANodeThatDidNotAnswer() {
        let open = ["copies", "down c", "disk c"]
        #expect(changes(answers: [[], []], open: open) == [])
        #expect(changes(answers: [[], [], []], open: open) == ["-copies", "-down c", "-disk c"])
        #expect(changes(members: 2, answers: [[], []], open: open) == ["-copies", "-down c", "-disk c"])
    }
}
