import Foundation
import Testing
import TocsinEventLoop
import TocsinHTTP
import TocsinHarness
import TocsinModel

/// With `--sns-url` on loopback, a node can call no other server.
@CoreActor
struct SNSTests {
    private nonisolated static let arn = "arn:aws:sns:eu-west-1:123456789012:alarms"

    /// `sns.py` explains the fields.
    private struct Order: Encodable {
        let name = UUID().uuidString
        var type = "Notification"
        var endpoint: String
        var topic = arn
        var version = "1"
        var age = 0
        var fields: [String: String] = [:]
        var altered: [String: String] = [:]
    }

    private struct Outcome: Decodable {
        let name: String
        let status: Int
        let reply: String

        var code: String? { try? JSON.decode(Problem.self, from: Array(reply.utf8)).code }
    }

    private struct Answer: Encodable {
        let status: Int
        var body = ""
        var headers: [String: String] = [:]
    }

    @Test func aConfirmedSubscriptionBringsAlarmsOnceThroughAnyNode() async throws {
        try await run(nodes: 2) { rig, sns, alice, token in
            let first = "http://sns:\(token)@\(alice.url.dropFirst("http://".count))/hooks/sns/alerts"
            let second = "\(alice.on(rig.nodes[1]).url)/hooks/sns/alerts?token=\(token)"
            for (endpoint, version) in [(first, "1"), (second, "2")] {
                let order = Order(type: "SubscriptionConfirmation", endpoint: endpoint, version: version)
                #expect(try await post(order, sns).status == 200)
            }
            func alarm(_ state: String) -> [String: String] {
                let text = """
                    {"AlarmName": "Disk é", "AlarmDescription": null, "NewStateValue": "\(state)",
                     "AlarmArn": "arn:aws:cloudwatch:eu-west-1:123456789012:alarm:Disk é", "NewStateReason": "97 > 90"}
                    """
                return ["MessageId": state, "Subject": "\(state): \"Disk é\"", "Message": text]
            }
            let orders = [
                Order(endpoint: first, fields: alarm("ALARM")),
                Order(endpoint: second, version: "2", fields: alarm("OK")),
                Order(endpoint: second, age: 3000, fields: alarm("ALARM")),
                Order(endpoint: first, version: "2", fields: ["Message": " no subject\r\n"]),
                Order(type: "UnsubscribeConfirmation", endpoint: first),
            ]
            for order in orders { #expect(try await post(order, sns).status == 200) }

            let messages = try await alice.messages(in: "alerts")
            try #require(messages.map(\.title) == ["[ALARM] Disk é", "[OK] Disk é", "alarms"])
            #expect(messages.map(\.body) == ["97 > 90", "97 > 90", "no subject"])
            #expect(messages.map(\.state) == [.firing, .resolved, nil] && messages.map(\.priority) == [4, 3, 3])
            #expect(messages[0].key != nil && messages[0].key == messages[1].key)
            #expect(try count("certificate", sns) == 2 && count("confirmation", sns) == 2)
        }
    }

    @Test func whatSNSDidNotSendFromAnAllowedTopicIsRefused() async throws {
        try await run(nodes: 1) { rig, sns, alice, token in
            let endpoint = "\(alice.url)/hooks/sns/alerts?token=\(token)"
            let subscription = Order(type: "SubscriptionConfirmation", endpoint: endpoint)
            func code(_ fields: [String: String] = [:], altered: [String: String] = [:]) async throws -> String? {
                let order = Order(type: subscription.type, endpoint: endpoint, fields: fields, altered: altered)
                return try await post(order, sns).code
            }
            #expect(try await code(["TopicArn": Self.arn + "2"]) == "sns_topic_refused")
            #expect(try await code(["SigningCertURL": "{url}/folder/a.pem"]) == "sns_url_refused")
            #expect(try await code(altered: ["SignatureVersion": "3"]) == "sns_signature_refused")
            #expect(try await code(["Timestamp": "2020-01-01T00:00:00.000Z"]) == "sns_timestamp_refused")
            #expect(try count("certificate", sns) == 0)

            let redirect = Answer(status: 302, headers: ["Location": sns["url"] + "/moved.pem"])
            try sns.script("certificate", [Answer(status: 500), redirect, Answer(status: 200, body: "no certificate")])
            for expected in ["sns_unreachable", "sns_certificate_refused", "sns_certificate_refused"] {
                #expect(try await code() == expected)
            }
            #expect(try count("certificate", sns) == 3)
            #expect(try await code(altered: ["Token": "other"]) == "sns_signature_refused")
            #expect(try await code(["SubscribeURL": "{url}/?Action=Unsubscribe"]) == "sns_url_refused")
            #expect(try count("confirmation", sns) == 0)
            try sns.script("confirmation", [Answer(status: 500)])
            #expect(try await code() == "sns_unreachable")
            try #require(try await post(subscription, sns).status == 200)

            for altered in [["Message": "x"], ["Subject": "x"], ["SignatureVersion": "2"], ["Signature": "!"]] {
                let outcome = try await post(Order(endpoint: endpoint, altered: altered), sns)
                #expect(outcome.status == 403 && outcome.code == "sns_signature_refused")
            }
            try await alice.expectRefusal(400, "POST /hooks/sns/alerts {}", "POST /hooks/sns/alerts text")
            let raw = try await alice.send("POST /hooks/sns/alerts text", headers: [("x-amz-sns-rawdelivery", "true")])
            #expect(raw.problem?.detail.contains("raw message delivery") == true)
            #expect(try await alice.messages(in: "alerts").isEmpty)
            #expect(!rig.nodes[0].logTail.contains(token))
        }
    }

    private func run(nodes: Int, _ body: @CoreActor (Rig, StandIn, APIClient, String) async throws -> Void) async throws
    {
        try await StandIn.run("sns") { sns in
            let arguments = ["--sns-url", sns["url"], "--sns-topics", Self.arn, "--ca-file", sns.caFile]
            try await Rig.run(nodes: nodes, arguments: arguments) { rig in
                let alice = try await rig.user()
                try await alice.createTopic("alerts")
                let token = try await alice.createToken(scope: .publish, topics: ["alerts"]).token
                try await body(rig, sns, alice, try #require(token))
            }
        }
    }

    private func post(_ order: Order, _ sns: StandIn) async throws -> Outcome {
        try sns.script("post", [order])
        var outcome: Outcome?
        try await Wait.until("the stand-in has posted") {
            outcome = try sns.received(as: Outcome.self).first { $0.name == order.name }
            return outcome != nil
        }
        return try #require(outcome)
    }

    private func count(_ name: String, _ sns: StandIn) throws -> Int {
        try sns.received(as: Outcome.self).count { $0.name == name }
    }
}
