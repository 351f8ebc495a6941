import Testing
import TocsinEventLoop
import TocsinHarness
import TocsinModel

@CoreActor
struct APNsFailureTests {
    @Test func whatTheServerLeavesUnprocessedIsResentWithinTheSameAttempt() async throws {
        try await APNsRig.run { apns in
            for number in 1...100 { try await apns.register(number) }
            var answers = [APNsRig.Answer](repeating: .init(delay: 0.05), count: 80)
            (answers[49].action, answers[79].action) = ("goaway", "refuse")
            try apns.apple.script("*", answers)
            let trails = try await apns.waitForDelivery(of: apns.alice.publish("disk full"), toDevices: 100)
            let accepted = try apns.requests().filter { $0.outcome == "200" }
            #expect(accepted.count == 100 && Set(accepted.map(\.device)).count == 100)
            #expect(Set(accepted.map(\.connection)) == [1, 2])
            #expect(trails.allSatisfy { $0.attempts.count == 1 })
        }
    }

    @Test func aDeadTokenDisablesItsDeviceAndPassingTroubleDoesNot() async throws {
        try await APNsRig.run { apns in
            let gone = try await apns.register(1, environment: "sandbox")
            let registeredSince = try await apns.register(2, environment: "sandbox")
            let troubled = try await apns.register(3)
            let now = SystemClock.wallMilliseconds
            try apns.script(1, .init(status: 410, reason: "Unregistered", timestamp: now + 1))
            try apns.script(2, .init(status: 410, reason: "Unregistered", timestamp: now - 60_000))
            try apns.script(3, .init(status: 503, reason: "Shutdown"), .init(action: "drop"), .init(action: "last"))
            try await apns.waitForDelivery(of: apns.alice.publish("disk full"))

            let requests = try apns.requests(to: 3)
            #expect(requests.map(\.outcome) == ["503", "drop", "last"] && Set(requests.map(\.connection)).count == 3)
            let devices = try await apns.alice.devices()
            #expect(Set(devices.filter(\.enabled).map(\.id)) == [registeredSince.id, troubled.id])
            #expect(devices.first { $0.id == gone.id }?.disabledReason?.contains("410 Unregistered") == true)

            try await apns.waitForDelivery(of: apns.alice.publish("again"), toDevices: 2)
            #expect(try apns.requests(to: 1).count == 1)
        }
    }

    @Test func aResetStreamIsRetriedAndRetryAfterIsHonoured() async throws {
        try await APNsRig.run { apns in
            try await apns.register(1)
            try apns.script(1, .init(status: 429, reason: "TooManyRequests", retryAfter: 2), .init(action: "reset"))
            try await apns.waitForDelivery(of: apns.alice.publish("disk full"))
            let requests = try apns.requests()
            try #require(requests.map(\.outcome) == ["429", "reset", "200"])
            #expect(requests[1].time - requests[0].time > 1.9 && requests.allSatisfy { $0.connection == 1 })
        }
    }

    @Test func anExpiredProviderTokenIsReplacedTogetherWithItsConnection() async throws {
        try await APNsRig.run { apns in
            try await apns.register(1)
            try apns.script(1, .init(status: 403, reason: "ExpiredProviderToken"))
            let trails = try await apns.waitForDelivery(of: apns.alice.publish("disk full"))
            let requests = try apns.requests()
            try #require(requests.map(\.connection) == [1, 2])
            #expect(requests[0].headers["authorization"] != requests[1].headers["authorization"])
            #expect(trails[0].attempts.count == 1)
        }
    }

    @Test func aWrongKeyDisablesNobodyAndIsNotTriedOnEveryDevice() async throws {
        try await APNsRig.run(changes: { ["--apns-key-file": $0["otherKeyFile"]] }) { apns in
            for number in 1...30 { try await apns.register(number) }
            try await apns.waitForTrails(30, of: apns.alice.publish("disk full")) {
                $0.status == .pending && $0.attempts.count { $0.answer.contains("--apns-key-id") } >= 2
            }
            #expect(try apns.requests().count < 5)
            #expect(try await apns.alice.devices().allSatisfy(\.enabled))
        }
    }

    @Test func aGoAwayThatBlamesTheKeyIsExplained() async throws {
        try await APNsRig.run { apns in
            try await apns.register(1)
            let answer = APNsRig.Answer(reason: "BadEnvironmentKeyIdInToken", action: "goaway")
            try apns.script(1, answer, answer)
            try await apns.waitForTrails(of: apns.alice.publish("disk full")) {
                $0.attempts.first?.answer.contains("not for this device's environment") == true
            }
        }
    }

    @Test func aBadTokenIsBelievedOnlyWhileOtherPushesAreAccepted() async throws {
        try await APNsRig.run { apns in
            let bad = try await apns.register(1)
            try apns.apple.script(
                APNsRig.token(1), [APNsRig.Answer](repeating: .init(status: 400, reason: "BadDeviceToken"), count: 50))
            try await apns.waitForTrails(of: apns.alice.publish("one")) { !$0.attempts.isEmpty }
            #expect(try await apns.alice.devices().allSatisfy(\.enabled))

            try await apns.register(2)
            try await apns.alice.publish("two")
            try await Wait.until("the bad device is disabled") {
                try await apns.alice.devices().filter { !$0.enabled }.map(\.id) == [bad.id]
            }
        }
    }

    @Test func aHungConnectionDelaysNoWebhookAndIsReplaced() async throws {
        try await APNsRig.run { apns in
            let phone = try await apns.register(1)
            try await apns.alice.registerWebhook(apns.rig.webhooks.url(of: "desk"))
            try apns.script(1, .init(action: "freeze"))
            let first = try await apns.alice.publish("one")
            try await apns.waitForRequests(1, to: 1)
            let second = try await apns.alice.publish("two")
            try await apns.rig.webhooks.waitForDelivery(of: [first.id, second.id], to: "desk")
            #expect(try apns.requests().count == 1)

            let trails = try await apns.waitForDelivery(of: first, toDevices: 2)
            #expect(trails.first { $0.deviceId == phone.id }?.attempts.first?.answer.contains("went dead") == true)
        }
    }

    @Test(arguments: [
        ("wrong-name", "127.0.0.1", "IP address mismatch"), ("wrong-name", "localhost", "hostname mismatch"),
        ("unknown-root", "127.0.0.1", "not trusted"), ("no-h2", "127.0.0.1", "protocol h2"),
    ])
    func nothingIsSentToAServerThatFailsTheHandshake(fault: String, host: String, cause: String) async throws {
        let changes = { @CoreActor (apple: StandIn) -> [String: String?] in
            [
                "--apns-url": "https://\(host):\(apple["port"])",
                "--ca-file": fault == "unknown-root" ? nil : apple.caFile,
            ]
        }
        try await APNsRig.run(standIn: [fault], changes: changes) { apns in
            try await apns.register(1)
            let trails = try await apns.waitForTrails(of: apns.alice.publish("disk full")) { !$0.attempts.isEmpty }
            #expect(trails[0].attempts[0].answer.contains(cause))
            #expect(try apns.requests().isEmpty)
        }
    }

    @Test func badSettingsStopTheStart() async throws {
        try await APNsRig.run { apns in
            let faults: [(flag: String, value: String?)] = [
                ("--apns-key-file", apns.apple.caFile), ("--apns-key-file", apns.rig.newPath()),
                ("--apns-key-id", "AuthKey_KEY4567890"), ("--apns-team-id", nil), ("--apns-topic", "my app"),
                ("--apns-url", "http://127.0.0.1:\(apns.apple["port"])"), ("--ca-file", apns.apple["keyFile"]),
            ]
            for (flag, value) in faults {
                let (exit, output) = try await apns.rig.execute(
                    Rig.binary,
                    ["serve", "--data", apns.rig.newPath(), "--listen", "127.0.0.1:0"]
                        + APNsRig.flags(for: apns.apple, changes: [flag: value]))
                #expect(exit != .code(0) && output.contains(flag == "--ca-file" ? "CA file" : flag), "\(output)")
            }
        }
    }
}
