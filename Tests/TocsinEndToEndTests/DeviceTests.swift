import Foundation
import Testing
import TocsinEventLoop
import TocsinHTTP
import TocsinHarness
import TocsinModel

@CoreActor
struct DeviceTests {
    @Test func aPushIsSignedWithTheSecretOfItsOwnDevice() async throws {
        try await Rig.run { rig in
            let alice = try await rig.user()
            let topic = try await alice.createTopic("alerts")
            let secret = try #require(try await alice.registerWebhook(rig.webhooks.url(of: "phone")).secret)
            let other = try #require(try await alice.registerWebhook(rig.webhooks.url(of: "desk")).secret)
            let message = try await alice.publish("disk full")
            try await rig.webhooks.waitForDelivery(of: [message.id], to: "phone")

            let push = rig.webhooks.pushes(to: "phone")[0]
            #expect(push.topicID == topic.id && push.topicName == "alerts" && push.message == message)
            #expect(push.isSigned(with: secret) && !push.isSigned(with: other))
            #expect(push.request.headers["Content-Type"] == "application/json")
            let seconds = try #require(push.request.headers["webhook-timestamp"].flatMap { Int64($0) })
            #expect(abs(seconds - message.createdAt.milliseconds / 1_000) < 300)
            #expect(try await alice.devices().allSatisfy { $0.secret == nil })
        }
    }

    @Test func aWebhookOffTheAllowListIsRefused() async throws {
        try await Rig.run { rig in
            let alice = try await rig.user()
            let unlisted = try await Webhooks()
            let (allowed, other) = (rig.webhooks.address, unlisted.address)
            let urls = [
                "http://\(other)/", "https://\(other)/", "http://\(allowed)@\(other)/", "http://\(other)/\(allowed)",
                "http://\(other)#@\(allowed)/", "http://localhost:\(other.port)/", "ftp://\(allowed)/",
                "file://\(rig.newPath())", "not a URL", "",
            ]
            for url in urls {
                let refusal = await #expect(throws: Problem.self, "\(url)") { try await alice.registerWebhook(url) }
                #expect([400, 403].contains(refusal?.status), "\(url)")
                if url == urls[0] { #expect(refusal?.detail.contains("push-allow") == true) }
            }
            #expect(try await alice.devices() == [])
            await unlisted.close()
        }
    }

    @Test(arguments: [404, 410])
    func aGoneEndpointDisablesItsDeviceUntilItRegistersAgain(status: Int) async throws {
        try await Rig.run { rig in
            let alice = try await rig.user()
            try await alice.createTopic("alerts")
            let device = try await alice.registerWebhook(rig.webhooks.url(of: "phone"))
            try await alice.registerWebhook(rig.webhooks.url(of: "desk"))
            rig.webhooks.script("phone", [.status(status)])
            try await alice.publish("rejected")
            try await Wait.until("the device is disabled") { try await alice.devices().contains { !$0.enabled } }
            let disabled = try await alice.devices().filter { !$0.enabled }
            #expect(disabled.map(\.id) == [device.id])
            #expect(disabled[0].disabledReason?.contains("\(status)") == true)

            for body in ["skipped", "skipped too"] {
                try await rig.webhooks.waitForDelivery(of: [alice.publish(body).id], to: "desk")
            }
            #expect(rig.webhooks.bodies(at: "phone") == ["rejected"])
            let again = try await alice.registerWebhook(rig.webhooks.url(of: "phone"))
            #expect(again.id == device.id && again.enabled)
            try await rig.webhooks.waitForDelivery(of: [alice.publish("back").id], to: "phone")
        }
    }

    @Test func aFailingEndpointIsRetriedUnderOneIDAndHoldsUpNoOther() async throws {
        try await Rig.run { rig in
            let alice = try await rig.user()
            try await alice.createTopic("alerts")
            for name in ["phone", "desk", "broken"] { try await alice.registerWebhook(rig.webhooks.url(of: name)) }
            rig.webhooks.script("phone", [.status(503), .status(302), .status(204)])
            rig.webhooks.script("broken", Array(repeating: .status(500), count: 1_000))
            try await rig.webhooks.waitForDelivery(of: [alice.publish("first").id], to: "phone")
            try await rig.webhooks.waitForDelivery(of: [alice.publish("second").id], to: "desk")

            let attempts = rig.webhooks.pushes(to: "phone").filter { $0.message.body == "first" }
            #expect(attempts.map(\.status) == [503, 302, 204])
            #expect(Set(attempts.map { $0.request.headers["webhook-id"] }).count == 1)
            #expect(rig.webhooks.bodies(at: "desk") == ["first", "second"])
            #expect(try await alice.devices().allSatisfy(\.enabled))
        }
    }

    @Test func aPendingRetrySurvivesTheDeathOfTheDispatchOwner() async throws {
        try await Rig.run(nodes: 3) { rig in
            let alice = try await rig.user()
            let topic = try await alice.createTopic("alerts")
            try await alice.registerWebhook(rig.webhooks.url(of: "phone"))
            rig.webhooks.script("phone", Array(repeating: .status(503), count: 1_000))
            let message = try await alice.publish("disk full")
            try await Wait.until("a retry has failed") { rig.webhooks.pushes(to: "phone").count >= 2 }

            try await rig.dispatchOwner(ofTopic: topic.id).kill()
            rig.webhooks.script("phone", [])
            try await rig.webhooks.waitForDelivery(of: [message.id], to: "phone")
        }
    }

    @Test func aDeviceIsPushedOnlyWhileItIsRegisteredAndItsUserSubscribed() async throws {
        try await Rig.run { rig in
            let alice = try await rig.user()
            try await alice.createTopic("alerts")
            try await alice.publish("unregistered")
            let device = try await alice.registerWebhook(rig.webhooks.url(of: "phone"))
            try await rig.webhooks.waitForDelivery(of: [alice.publish("first").id], to: "phone")

            try await alice.perform("DELETE /api/v1/topics/alerts/subscription")
            let muted = try await alice.publish("unsubscribed")
            #expect(try await alice.sync().changes.messages.contains(muted))
            try await alice.perform("PUT /api/v1/topics/alerts/subscription")
            try await rig.webhooks.waitForDelivery(of: [alice.publish("second").id], to: "phone")

            try await alice.registerWebhook(rig.webhooks.url(of: "desk"))
            try await alice.perform("DELETE /api/v1/devices/\(device.id)")
            for body in ["deleted", "last"] {
                try await rig.webhooks.waitForDelivery(of: [alice.publish(body).id], to: "desk")
            }
            #expect(rig.webhooks.bodies(at: "phone") == ["first", "second"])
        }
    }
}
