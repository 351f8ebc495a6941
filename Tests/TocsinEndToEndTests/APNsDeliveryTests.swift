import Testing
import TocsinEventLoop
import TocsinHTTP
import TocsinHarness
import TocsinModel

@CoreActor
struct APNsDeliveryTests {
    @Test func eachEnvironmentHasOneConnectionOfItsOwn() async throws {
        try await APNsRig.run(changes: { ["--apns-url": "https://localhost:\($0["port"])"] }) { apns in
            try await apns.register(1)
            try await apns.register(2, environment: "production")
            try await apns.register(3, environment: "sandbox")
            let message = try await apns.alice.publish("disk full")
            try await apns.waitForDelivery(of: message, toDevices: 3)
            for request in try apns.requests() {
                let (payload, aps) = (request.payload, request.payload.aps)
                #expect(payload.messageId == message.id && payload.topicId == apns.topic.id)
                #expect(aps.alert == ["title": "alerts", "body": "disk full"] && aps.sound == "default")
                #expect(aps.threadID == apns.topic.id && aps.contentAvailable == 1 && aps.badge == 1)
                #expect(request.headers["apns-priority"] == "10" && request.headers["apns-collapse-id"] != nil)
                #expect(try #require(request.headers["apns-expiration"].flatMap { Double($0) }) > request.time + 3600)
                #expect(request.serverName == "localhost")
            }

            try await apns.waitForDelivery(of: apns.alice.publish("again"), toDevices: 3)
            let connections = try (1...3).map { Set(try apns.requests(to: $0).map(\.connection)) }
            #expect(connections.allSatisfy { $0.count == 1 })
            #expect(connections[0] == connections[1] && connections[1] != connections[2])

            try await apns.alice.expectRefusal(
                400,
                ["0xaabb", "abc", "../../aa", "zz"].map {
                    #"POST /api/v1/devices {"platform": "apns", "token": "\#($0)"}"#
                })
        }
    }

    @Test func aSilentFirstDeviceIsWokenThreeTimesAnHourAndThenAlerted() async throws {
        try await APNsRig.run { apns in
            let device = try await apns.register(1, silentFirst: true)
            for count in 1...3 {
                try await apns.alice.publish("message \(count)")
                let wake = try await apns.waitForRequests(count, to: 1)[count - 1]
                #expect(wake.headers["apns-expiration"] == "0" && wake.outcome == "200")
                let cursor = try await apns.alice.sync().cursor
                try await apns.alice.perform(#"POST /api/v1/devices/\#(device.id)/receipts {"cursor": "\#(cursor)"}"#)
                try await Wait.until("that background push serves no further message") {
                    Double(SystemClock.wallMilliseconds) / 1000 > wake.time + 2.1
                }
            }
            let fourth = try await apns.alice.publish("message 4")
            let requests = try await apns.waitForRequests(4, to: 1)
            #expect(requests.map(\.kind) == ["background", "background", "background", "alert"])
            #expect(requests[3].payload.messageId == fourth.id)
        }
    }

    @Test func aReadMarkFromElsewhereWakesTheDeviceAndLowersItsBadge() async throws {
        try await APNsRig.run { apns in
            try await apns.register(1)
            let first = try await apns.alice.publish("one")
            try await apns.waitForRequests(1, to: 1)
            try await apns.alice.publish("two")
            try await apns.waitForRequests(2, to: 1)
            let desk = apns.alice.with(token: try await apns.rig.admin.createToken(for: "alice"))
            try await desk.perform("PUT /api/v1/topics/alerts/messages/\(first.id)/read")
            try await apns.waitForRequests(3, to: 1)
            try await apns.alice.publish("three")
            let requests = try await apns.waitForRequests(4, to: 1)
            #expect(requests.map(\.kind) == ["alert", "alert", "background", "alert"])
            #expect(requests.map(\.payload.aps.badge) == [1, 2, nil, 2])
            #expect(requests.allSatisfy { $0.outcome == "200" })
        }
    }

    @Test func longTextIsCutForThePushAloneAndHiddenTextIsLeftOut() async throws {
        try await APNsRig.run { apns in
            try await apns.register(1)
            let title = String(repeating: "t", count: 500)
            let bodies = [String(repeating: "\"", count: 4000), String(repeating: "👍🏽", count: 1000)]
            for (index, body) in bodies.enumerated() {
                try await apns.alice.publish(MessageDraft(title: title, body: body), to: "alerts")
                let request = try await apns.waitForRequests(index + 1, to: 1)[index]
                let cut = try #require(request.payload.aps.alert?["body"])
                #expect(request.outcome == "200" && request.byteCount > 4000)
                #expect(request.payload.aps.alert?["title"] == title)
                #expect(cut.last == "…" && cut.dropLast().allSatisfy { $0 == body.first })
            }
            #expect(try await Set(apns.alice.sync().changes.messages.map(\.body)) == Set(bodies))

            try await apns.alice.perform(#"PATCH /api/v1/topics/alerts {"hideContent": true}"#)
            let hidden = try await apns.alice.publish(MessageDraft(title: "Vault", body: "open"), to: "alerts")
            let payload = try await apns.waitForRequests(3, to: 1)[2].payload
            #expect(payload.aps.alert == ["title": "New message"] && payload.messageId == hidden.id)
        }
    }

    @Test func aSlowAnswerCausesNoSecondSendAndThePhoneEndsOnResolved() async throws {
        try await APNsRig.run { apns in
            try await apns.register(1)
            try apns.script(1, .init(delay: 4))
            let firing = try await apns.alice.publish(
                MessageDraft(body: "down", key: "db", state: .firing), to: "alerts")
            try await apns.waitForRequests(1, to: 1)
            let resolved = try await apns.alice.publish(
                MessageDraft(body: "up", key: "db", state: .resolved), to: "alerts")
            try await apns.waitForDelivery(of: resolved)
            let requests = try apns.requests()
            try #require(requests.map(\.payload.messageId) == [firing.id, resolved.id])
            #expect(requests[1].time - requests[0].time > 3.9 && requests[0].connection == requests[1].connection)
            #expect(requests[0].headers["apns-collapse-id"] == requests[1].headers["apns-collapse-id"])
        }
    }
}
