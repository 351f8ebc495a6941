import Testing
import TocsinHTTP
import TocsinModel
import TocsinText

@testable import TocsinAPI
@testable import TocsinTopics

struct SenderPayloadTests {
    private func draft(_ type: (some Decodable & HookPayload).Type, _ json: String) throws -> MessageDraft {
        try JSON.decode(type, from: Array(json.utf8)).draft()
    }

    private func draft(_ type: (some JSONHookPayload).Type, _ json: String) throws -> MessageDraft {
        try type.init(JSON.parse(Array(json.utf8))).draft()
    }

    private func request(_ body: String, type: String = "") -> HTTPRequest {
        HTTPRequest(method: "POST", path: [], headers: HTTPHeaders([("Content-Type", type)]), body: Array(body.utf8))
    }

    private func slack(_ body: String) throws -> MessageDraft { try SlackMessage(request(body)).draft() }

    @Test func grafanasStockTextGivesWayToTheSummaryAndTheValues() throws {
        func notice(_ status: String, organisation: Int = 1) throws -> MessageDraft {
            let json = """
                {"orgId": \(organisation), "groupKey": "g", "title": "Slow", "message": "**Firing**\\n\\nValue: B=3.5",
                 "alerts": [{"status": "\(status)", "labels": {"severity": "critical"}, "values": {"B": 3.5, "C": 1},
                  "annotations": {"summary": "p95 is high"}, "panelURL": "", "dashboardURL": "https://grafana.test/d"}]}
                """
            return try draft(GrafanaNotice.self, json)
        }
        let (firing, resolved) = (try notice("firing"), try notice("resolved"))
        #expect(firing.title == "Slow" && firing.body == "p95 is high\nB=3.5 C=1\nseverity=critical")
        #expect(firing.priority == 5 && firing.url == "https://grafana.test/d")
        #expect(resolved.state == .resolved && resolved.key == firing.key)
        #expect(try notice("firing", organisation: 2).key != firing.key)
        #expect(try draft(GrafanaNotice.self, #"{"message": "custom", "state": "ok"}"#).state == .resolved)
    }

    @Test func anAlertWithoutASeverityIsNotQuietenedByOneWithALowOne() throws {
        let json = #"{"alerts": [{"labels": {"severity": "low"}}, 7, {"labels": null}]}"#
        #expect(try draft(AlertmanagerGroup.self, json).priority == 3)
    }

    @Test func onlyUnmistakablePayloadsAreRecognised() {
        func kind(_ body: String) -> String? {
            HookRoutes.payload(in: request(body).text.utf8).map { "\(type(of: $0))" }
        }
        #expect(kind("\u{FEFF}\r\n" + #"{"groupKey": "g", "alerts": [{}]}"#) == "AlertmanagerGroup")
        #expect(kind(#"{"groupKey": "g", "alerts": [{}], "orgId": 1}"#) == "GrafanaNotice")
        #expect(kind(#"{"version": "1.0", "type": "info", "message": "m"}"#) == "AppriseNotice")
        for body in ["", "{", #"see "groupKey""#, #"{"groupKey": "g"}"#, #"{"version": "1.0", "message": "m"}"#] {
            #expect(kind(body) == nil)
        }
    }

    @Test func aCloudWatchAlarmLinksToItsConsoleAndLackOfDataEndsNothing() throws {
        let json = """
            {"AlarmName": "CPU/é 1", "AlarmArn": "arn:aws:cloudwatch:eu-west-1:1:alarm:CPU/é 1", "AWSAccountId": 1,
             "NewStateValue": "INSUFFICIENT_DATA", "Region": "EU (Ireland)", "AlarmDescription": [],
             "Trigger": {"Namespace": "AWS/EC2", "MetricName": "CPU", "Dimensions": [{"name": "Id", "value": "i-1"}]}}
            """
        let draft = try #require(try JSON.decode(CloudWatchAlarm.self, from: Array(json.utf8)).draft)
        #expect(draft.body == "AWS/EC2 CPU Id=i-1\n1, EU (Ireland)" && draft.state == nil && draft.priority == 3)
        #expect(draft.url?.hasSuffix("/cloudwatch/home?region=eu-west-1#alarmsV2:alarm/CPU%2F%C3%A9%201") == true)
    }

    @Test func slacksMarkupBecomesPlainText() throws {
        let draft = try slack(#"{"text": "<!here> <https://a.test/?x&amp;y|log> 1 < 2 > 0 &amp;lt; & <#C1|ops> <"}"#)
        #expect(draft.body == "@here log (https://a.test/?x&y) 1 < 2 > 0 &lt; & #ops <")
        #expect(draft.url == "https://a.test/?x&y" && draft.key == nil && draft.state == nil)
        #expect(try slack(#"payload={"text": "a & b + 5%"}"#).body == "a & b + 5%")
    }

    @Test func slacksBlocksAndAttachmentsAreRead() throws {
        let blocks = try slack(
            """
            {"text": "Deploy", "blocks": [{"type": "header", "text": {"text": "Deploy"}}, {"type": "divider"}, 3,
              {"type": "section", "text": {"text": "failed"}, "fields": [{"text": "db1"}],
               "accessory": {"type": "button", "text": {"text": "Open"}, "url": "https://ci.test"}},
              {"type": "context", "elements": [{"text": "by"}, {"text": "cron"}]}]}
            """)
        #expect(blocks.title == "Deploy" && blocks.body == "failed\ndb1\nby cron" && blocks.url == "https://ci.test")
        let firing = try slack(
            #"{"attachments": [{"title": "[FIRING:2] Disk", "color": "warning", "fields": [{"title": "n", "value": 2}]}]}"#
        )
        let resolved = try slack(##"{"attachments": {"title": "[RESOLVED] Disk", "color": "#123456"}}"##)
        #expect(firing.body == "n: 2" && firing.priority == 4 && firing.state == .firing)
        #expect(resolved.state == .resolved && resolved.key != nil && resolved.key == firing.key)
    }

    @Test func nestedListsShareOneAllowance() throws {
        let section = #"{"fields": [\#(String(repeating: #"{"text": "x"},"#, count: 999))]}"#
        let draft = try slack(#"{"text": "kept", "blocks": [\#(String(repeating: section + ",", count: 8))]}"#)
        #expect(draft.body.hasPrefix("kept") && (1000...ItemAllowance.limit).contains(draft.body.count { $0 == "x" }))
    }

    @Test func apprisesOddAndOversizedFieldsAreClippedOrDropped() throws {
        let long = String(repeating: "é", count: 200_000)
        let clipped = try draft(
            AppriseNotice.self,
            #"{"title": "\#(long)", "message": "\#(long)", "type": "FAILURE", "key": "\#(long)", "url": "javascript:x"}"#
        )
        #expect(
            clipped.title.utf8.count <= MessageLimits.titleBytes && clipped.body.utf8.count <= MessageLimits.bodyBytes)
        #expect(clipped.key?.hasPrefix("apprise-") == true && clipped.url == nil && clipped.priority == 5)
        let odd = try draft(AppriseNotice.self, #"{"message": 42, "type": {}, "attachments": [{"filename": "a.png"}]}"#)
        #expect(odd.body == "42\nAttachment not kept: a.png" && odd.priority == 3)
    }

    @Test(arguments: [
        ("-1", 1), ("0", 1), ("1", 2), ("3", 2), ("4", 3), ("7.5", 3), (#""8""#, 4), ("9", 4), ("10", 5), ("1e300", 5),
        (#""high""#, 4), (#""nan""#, 3), ("[]", 3), ("null", 3),
    ])
    func gotifysPrioritiesMapToFive(sent: String, priority: Int) throws {
        #expect(try GotifyMessage(request(#"{"message": "m", "priority": \#(sent)}"#)).draft.priority == priority)
    }

    @Test func gotifysExtrasGiveTheLinkTheImageAndMarkdown() throws {
        let extras =
            #"{"client::display":{"contentType":"text/markdown"},"client::notification":"#
            + #"{"bigImageUrl":"https://a.test/b.png","click":{"url":"https://a.test"}}}"#
        let message = try GotifyMessage(request(#"{"message": "m", "extras": \#(extras)}"#))
        #expect(message.draft.url == "https://a.test" && JSON.encode(message.extras) == Array(extras.utf8))
        #expect(message.draft.markdown == true && message.draft.attachment?.name == "b.png")
        #expect(try GotifyMessage(request(#"{"message": "m", "extras": 1}"#)).draft.body == "m")
    }

    @Test func aMultipartFormIsReadWhereverItIsCutShort() {
        let body =
            "--b\r\nContent-Disposition: form-data; filename=\"x\"; name=\"title\"\r\n\r\nT\r\n"
            + "--b\ncontent-disposition: form-data; name=message\n\na --b\n\nc\r\n--b--\r\n"
        var whole = request(body, type: "Multipart/Form-Data; charset=utf-8; boundary=\"b\"")
        #expect(FormFields(whole)["title"] == "T" && FormFields(whole)["message"] == "a --b\n\nc")
        while whole.body.popLast() != nil { #expect(FormFields(whole)["title"]?.hasPrefix("T") ?? true) }
    }
}
