import Testing
import TocsinModel
import TocsinRecords

@testable import TocsinAPI

struct AlertmanagerGroupTests {
    private func alert(_ host: String, _ status: String, severity: String = "warning", summary: String = "Disk is full")
        -> String
    {
        """
        {"status": "\(status)", "labels": {"alertname": "Disk", "instance": "\(host)", "severity": "\(severity)"},
         "annotations": {"summary": "\(summary)"}, "startsAt": "2030-01-01T00:00:00Z", "fingerprint": "\(host)",
         "generatorURL": "http://prometheus.test/\(host)"}
        """
    }

    private func group(_ alerts: String..., rest: String = "") throws -> AlertmanagerGroup {
        let text =
            #"{"groupKey": "g", "groupLabels": {"job": "db"}, \#(rest) "alerts": [\#(alerts.joined(separator: ","))]}"#
        return AlertmanagerGroup(try JSON.parse(Array(text.utf8)))
    }

    @Test func aMixedGroupIsNamedAfterWhatStillFires() throws {
        let recovered = #"{"status": "resolved", "labels": {"alertname": "Load"}}"#
        #expect(try group(recovered, alert("b", "firing")).draft().title == "[FIRING] Disk db")
        #expect(try group(recovered, alert("b", "resolved")).draft().title == "[RESOLVED] Disk, Load db")
    }

    @Test func aMixedGroupFiresWithTheSeverityOfWhatStillFires() throws {
        let draft = try group(alert("a", "resolved", severity: "critical"), alert("b", "firing")).draft()
        #expect(draft.title == "[FIRING] Disk db")
        #expect(
            draft.body
                == "Disk is full\ninstance=b severity=warning\n\nResolved: Disk is full\ninstance=a severity=critical")
        #expect(draft.priority == 4 && draft.state == .firing && draft.url == "http://prometheus.test/b")
    }

    @Test func aResolutionSharesTheIncidentsKeyAndIsAnotherMessage() throws {
        let (firing, resolved) = (try group(alert("a", "firing")), try group(alert("a", "resolved")))
        #expect(try firing.draft().key == resolved.draft().key && resolved.draft().state == .resolved)
        #expect(firing.identity != resolved.identity)
    }

    @Test func aGroupWhoseFiringAlertsWereLeftOutIsNotResolved() throws {
        let draft = try group(alert("a", "resolved"), rest: #""status": "firing", "truncatedAlerts": 2,"#).draft()
        #expect(draft.state == .firing && draft.title == "[FIRING:2] Disk db" && draft.body.hasSuffix("…and 2 more."))
    }

    @Test func anAlertWithoutAFingerprintIsKnownByItsLabels() throws {
        let listed = try group(
            #"{"status": "firing", "labels": {"host": "a"}}"#, #"{"status": "firing", "labels": {"host": "b"}}"#,
            #"{"status": "resolved", "labels": {"host": "a"}}"#)
        let alerts = try #require(listed.alertGroup)
        #expect(alerts.firing.map { $0.fingerprint == alerts.resolved.first?.fingerprint } == [true, false])
    }

    @Test func labelsComeInTheOrderOfTheirPairsAndTheFirstOfANameCounts() throws {
        let draft = try group(#"{"labels": {"z": "1", "a": " ", "a": "2", "a1": 3, "z": "4"}}"#).draft()
        #expect(draft.body == "Alert\na1=3 a=2 z=1")
    }

    @Test func aLoneAlertIsAListOfOneAndAnyOtherValueIsRefused() throws {
        func draft(_ json: String) throws -> MessageDraft {
            try AlertmanagerGroup(JSON.parse(Array(json.utf8))).draft()
        }
        #expect(try draft(#"{"ALERTS": {"Status": "RESOLVED"}}"#).state == .resolved)
        for json in ["[]", "7", "null", #"{"alerts": [7]}"#] { #expect(throws: Problem.self) { try draft(json) } }
    }

    @Test func oddFieldsAndLongTextDoNotStopAnAlert() throws {
        let odd =
            #"{"status": 1, "labels": {"alertname": "Disk", "n": 2}, "annotations": [], "generatorURL": "javascript:x"}"#
        #expect(try group(odd, rest: #""truncatedAlerts": -1,"#).draft().title == "[FIRING] Disk db")
        #expect(try group(odd).draft().url == nil)
        let long = try group(alert("a", "firing", summary: String(repeating: "é", count: 200_000))).draft()
        #expect(long.body.utf8.count <= MessageLimits.bodyBytes && long.body.hasSuffix("é…"))
    }
}
