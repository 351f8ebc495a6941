import Testing
import TocsinEventLoop
import TocsinHTTP
import TocsinHarness
import TocsinModel

@CoreActor
struct DeliveryTests {
    @Test func theTrailTellsEachDevicesAttemptsAndReceiptOnAnyNode() async throws {
        try await Rig.run(nodes: 4) { rig in
            let alice = try await rig.user()
            try await alice.createTopic("alerts")
            let (flaky, gone) = (
                try await alice.registerWebhook(rig.webhooks.url(of: "flaky")),
                try await alice.registerWebhook(rig.webhooks.url(of: "gone"))
            )
            let phone: Device = try await alice.send(#"POST /api/v1/devices {"platform": "fcm", "token": "t"}"#)
                .decoded()
            rig.webhooks.script("flaky", [.status(503)])
            rig.webhooks.script("gone", [.status(410)])
            // The 410 disables its device, which must not happen before the reply has counted it.
            let reply = try await rig.webhooks.withAnswersHeld(at: "gone") {
                try await alice.send(#"POST /api/v1/topics/alerts/messages {"body": "x"}"#)
            }
            #expect(reply.text.contains(#""devices":3"#))
            let message: Message = try reply.decoded()
            try await rig.cluster.waitUntilReplicated()
            try await rig.webhooks.waitForDelivery(of: [message.id], to: "flaky")
            try await alice.perform(
                #"POST /api/v1/devices/\#(flaky.id)/receipts {"cursor": "\#(try await alice.sync().cursor)"}"#)

            for client in rig.nodes.map(alice.on) {
                let trail = try await client.waitForTrail(of: message, to: flaky, status: .delivered)
                #expect(trail.attempts.map(\.answer) == ["The webhook answered 503.", "The webhook answered 200."])
                #expect(trail.attempts.map(\.number) == [1, 2] && trail.receipt != nil)
                #expect(try await client.waitForTrail(of: message, to: gone, status: .failed).receipt == nil)
                #expect(try await client.waitForTrail(of: message, to: phone, status: .noProvider).attempts == [])
            }
        }
    }

    @Test func aDeviceOnALiveStreamIsPushedOnlyWhatItSendsNoReceiptFor() async throws {
        try await Rig.run(nodes: 3) { rig in
            let alice = try await rig.user()
            try await alice.createTopic("alerts")
            let device = try await alice.registerWebhook(rig.webhooks.url(of: "laptop"))
            let stream = try await EventStream(alice.on(rig.nodes[1]), device: device.id)
            // On a starved machine a receipt can miss its two seconds, so one message that is spared is the proof.
            var spared: Message?
            try await Wait.until("a message is spared its push") {
                let message = try await alice.publish("seen")
                try await stream.waitForMessage(message.id)
                try await alice.on(rig.nodes[2]).perform(
                    #"POST /api/v1/devices/\#(device.id)/receipts {"cursor": "\#(stream.cursor ?? "")"}"#)
                try await Wait.until("it is settled") { try await alice.trails(of: message).first?.status != .pending }
                spared = message
                return try await alice.trails(of: message).first?.status == .received
            }

            let unseen = try await alice.publish("unseen")
            let trail = try await alice.waitForTrail(of: unseen, to: device, status: .delivered)
            #expect(trail.attempts.map { $0.at.milliseconds - unseen.createdAt.milliseconds >= 2000 } == [true])
            #expect(!rig.webhooks.pushes(to: "laptop").contains { $0.message.id == spared?.id })
        }
    }

    @Test func quietHoursAreSetShownAndEnded() async throws {
        try await Rig.run { rig in
            let alice = try await rig.user()
            try await alice.createTopic("alerts")
            let device = try await alice.registerWebhook(rig.webhooks.url(of: "phone"))
            try await alice.perform(
                #"PUT /api/v1/quiet-hours {"start": "0:00", "end": "24:00", "timeZone": "asia/tokyo"}"#)
            #expect(
                try await alice.send("GET /api/v1/quiet-hours").decoded(as: QuietHours.self).timeZone == "Asia/Tokyo")
            try await alice.waitForTrail(
                of: try await alice.publish(json: #"{"body": "high", "priority": 4}"#), to: device, status: .quietHours)
            try await alice.perform("DELETE /api/v1/quiet-hours")
            try await alice.waitForTrail(of: try await alice.publish("morning"), to: device, status: .delivered)
            #expect(rig.webhooks.bodies(at: "phone") == ["morning"])
        }
    }

    @Test func aTopicIsMarkedReadUpToACursorAndNoFurther() async throws {
        try await Rig.run { rig in
            let alice = try await rig.user()
            for line in ["POST /other x", "POST /alerts first"] { try await alice.perform(line) }
            let known = try await alice.publish("second")
            try await alice.perform("PUT /api/v1/topics/alerts/messages/\(known.id)/read")
            let cursor = try await alice.sync().cursor
            try await alice.publish("later")

            let request = #"PUT /api/v1/topics/alerts/read {"cursor": "\#(cursor)"}"#
            #expect(try await alice.send(request).decoded() == ["marked": 1])
            #expect(try await alice.send(request).decoded() == ["marked": 0])
            let marks = try await alice.sync().changes.filter { $0.kind == .read }.map(\.id)
            #expect(Set(marks) == Set(try await alice.messages(in: "alerts").prefix(2).map(\.id)))
        }
    }

    @Test func theDoctorExplainsWhatIsWrongAndSendsATestPush() async throws {
        try await Rig.run(nodes: 2) { rig in
            let alice = try await rig.user()
            try await alice.registerWebhook(rig.webhooks.url(of: "phone"))
            // The doctor rightly finds fault with a node that takes over a second to answer.
            var report = ""
            var earlierPushCount = 0
            try await Wait.until("the doctor finds no fault: \(report)") {
                earlierPushCount = rig.webhooks.pushes(to: "phone").count
                let result = try await rig.tocsin("doctor", "--user", "Alice")
                report = result.output
                return result.exit == .code(0) && !report.contains("FAULT")
            }
            #expect(rig.webhooks.bodies(at: "phone").dropFirst(earlierPushCount) == ["This is a test push."])

            let (node, unused) = (rig.nodes[1], try PortLease())
            try await node.stop()
            node.arguments += [
                "--public-url", "http://\(unused.address)", "--clock-offset-file", try rig.file(holding: "5000".utf8),
            ]
            try await rig.cluster.start()
            let causes = [
                "node2's clock is", "differ in --public-url", "public address cannot be reached",
                "answered 404. The device must register again",
            ]
            try await Wait.until("the doctor names every cause: \(report)") {
                try await alice.registerWebhook(rig.webhooks.url(of: "phone"))
                rig.webhooks.script("phone", [.status(404)])
                let result = try await rig.tocsin("doctor", "--user", "alice")
                report = result.output
                return result.exit == .code(1) && causes.allSatisfy { report.contains($0) }
            }
        }
    }
}
