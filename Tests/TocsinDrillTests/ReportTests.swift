import Foundation
import Testing

@testable import TocsinDrill

struct ReportTests {
    @Test func thePageEscapesAllText() {
        let odd = "<em id=\"x\">&"
        var history = History.sample
        history.scenario = odd
        history.summary = odd
        history.notes = [odd]
        history.failures = [odd]
        history.nodes.append(odd)
        history.events = [History.Event(at: 0, text: odd)]
        let html = ReportPage.html(of: [Report(history), Report(.sample)])
        #expect(!html.contains("<em") && !html.contains("\"x\""))
        #expect(html.contains("&#60;em id=&#34;x&#34;&#62;&#38;") && html.contains("<svg"))
    }

    @Test func aDrillThatNeverBeganStillHasAPage() {
        #expect(ReportPage.html(of: [Report(History(scenario: "empty"))]).contains("1 of 1 broke a promise."))
    }

    @Test func theTimelineIsPlainLinesWithoutATerminal() {
        var history = History.sample
        var timeline = LiveTimeline { $0 }
        _ = timeline.update(history, size: nil)
        history.events = [History.Event(at: 1_000, text: "Kill node1")]
        #expect(timeline.update(history, size: nil) == "   1.0 s  Kill node1\n")
        #expect(timeline.update(history, size: (columns: 80, rows: 24)).contains("╳"))
    }
}
