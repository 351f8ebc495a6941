import Testing
import TocsinHarness

@testable import TocsinDrill

struct IncidentDrillTests {
    private typealias Answer = History.Incident.Answer

    @Test func anIncidentMustPageUntilItIsAnswered() {
        #expect(broken(pages: [0, 5, 10], answer: .acknowledge, state: "acknowledged") == [])
        #expect(
            broken(pages: [0], answer: .acknowledge, state: "acknowledged") == [
                "Incident 1 (db) did not page for 12.0 s while unanswered."
            ])
    }

    @Test func anAnsweredIncidentMustStayQuiet() {
        #expect(broken(pages: [0, 5, 10, 13], answer: .resolve, state: "resolved") == [])
        #expect(
            broken(pages: [0, 5, 10, 15], answer: .resolve, state: "resolved") == [
                "Incident 1 (db) paged after its answer: 1."
            ])
    }

    @Test func aSnoozeMustLastItsTimeAndNoLonger() {
        let snooze = Answer.Kind.snooze(milliseconds: 15_000)
        #expect(broken(pages: [0, 5, 10, 27, 32, 37], answer: snooze, state: "open") == [])
        #expect(broken(pages: [0, 5, 10, 22, 27, 32, 37], answer: snooze, state: "open").count == 1)
        #expect(broken(pages: [0, 5, 10], answer: snooze, state: "open").count == 1)
    }

    @Test(arguments: [(20, 0), (25, 1)]) func aSplitExcusesPagesOnlyUntilTheClusterHasSettled(last: Int, count: Int) {
        let breaches = broken(pages: [0, 5, 10, 15, last], answer: .resolve, state: "resolved") {
            $0.faults = [History.Fault(node: "node1", kind: .cutOff, start: 11_000, end: 19_000)]
            $0.convergences = [History.Span(start: 19_000, end: 20_000)]
        }
        #expect(breaches.count == count)
    }

    @Test func allNodesMustEndInTheStateThatTheAnswersAskFor() {
        #expect(broken(pages: [0, 5, 10], answer: .acknowledge, state: "open").count == 1)
        let differing = broken(pages: [0, 5, 10], answer: .resolve, state: "resolved") {
            $0.incidents[0].states["node2"] = "open"
        }
        #expect(differing == ["Incident 1 (db) is not the same on all nodes: resolved on node1, open on node2."])
    }

    @Test(arguments: [
        ("fire db", "fire KEY NODE"), ("ack db node1", "must come after"),
        ("fire db node1\nfire db node2", "must be resolved"), ("fire db node1\nsnooze db node1 1s", "from 5s to 10m"),
    ])
    func aStepThatCannotRunIsRefused(text: String, cause: String) {
        let error = #expect(throws: ToolError.self) { try Scenario(name: "bad", text: text, origin: "bad.drill") }
        #expect(error?.description.contains(cause) == true)
    }

    /// The incident fires at the start, is answered after 12 s, and the drill ends after 40 s. `pages` are in seconds.
    private func broken(
        pages: [Int], answer: Answer.Kind, state: String, planting flaw: (inout History) -> Void = { _ in }
    ) -> [String] {
        var history = History.sample
        history.duration = 40_000
        history.incidents = [
            History.Incident(
                key: "db", firedAt: 0, answers: [Answer(kind: answer, span: History.Span(start: 12_000, end: 12_010))],
                pages: pages.map { $0 * 1_000 }, states: ["node1": state, "node2": state])
        ]
        flaw(&history)
        return Verdict(history).broken
    }
}
