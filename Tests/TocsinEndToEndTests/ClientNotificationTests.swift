import Foundation
import Synchronization
import Testing
import TocsinEventLoop
import TocsinHTTP
import TocsinHarness
import TocsinKit

@CoreActor
struct ClientNotificationTests {
    private let apnsToken = Data(repeating: 0xAA, count: 31) + [0xA1]

    @Test func onlyWhatStillCallsForTheUserIsPresented() async throws {
        try await Rig.run { rig in
            let (alice, tray) = (try await rig.user(), Tray())
            for name in ["alerts", "muted"] { try await alice.createTopic(name) }
            try await alice.perform("DELETE /api/v1/topics/muted/subscription")
            try await alice.publish("history")
            var options = TocsinClient.Options(presenter: tray)
            options.notificationLimit = 2
            let client = try await rig.device(of: alice, options: options)
            @CoreActor func mark(_ message: Message, _ how: String) async throws {
                try await alice.perform("PUT /api/v1/topics/alerts/messages/\(message.id)/\(how)")
            }
            try await alice.publish("muted", to: "muted")
            try await mark(alice.publish("read"), "read")
            try await mark(alice.publish("acknowledged"), "ack")
            try await alice.publish(MessageDraft(body: "firing", key: "db"), to: "alerts")
            try await alice.publish(MessageDraft(body: "worse", key: "db"), to: "alerts")
            let other = try await alice.publish("other")
            try await client.sync()
            #expect(tray.now.presented == ["worse", "other"] && tray.now.badge == 6)

            let end = try await alice.publish(MessageDraft(body: "over", key: "db", state: .resolved), to: "alerts")
            try await client.sync()
            #expect(tray.now.visible.map(\.messageID) == [other.id, end.id])
            try await mark(other, "ack")
            try await client.sync()
            #expect(tray.now.visible.map(\.messageID) == [end.id])

            for (body, priority) in [("urgent", 5), ("a", 3), ("b", 3), ("c", 3)] {
                try await alice.publish(MessageDraft(body: body, priority: priority), to: "alerts")
            }
            try await client.sync()
            try await client.sync()
            #expect(tray.now.presented.dropFirst(3) == ["urgent", "c"] && tray.now.omittedCount == 2)
        }
    }

    @Test func aMessageIsShownByItsPushOrByTheAppAndNeverByBoth() async throws {
        try await APNsRig.run { apns in
            let tray = Tray()
            let client = try await apns.rig.device(of: apns.alice, options: .init(presenter: tray))
            try await client.register(DeviceRegistration(apnsToken: apnsToken, isSandbox: false))

            // The system showed it while the app slept, and the user swiped it away.
            try await apns.waitForDelivery(of: apns.alice.publish("swiped away"))
            try await client.sync()
            #expect(tray.now.presented.isEmpty && tray.now.badge == 1)
            #expect(try apns.requests(to: 1).map(\.payload.aps.category) == ["tocsin.alert"])

            try await client.running {
                try await client.waitUntil(.live)
                let page = try await apns.alice.publish(
                    MessageDraft(body: "page", priority: 5, repeatSeconds: 5), to: "alerts")
                try await Wait.until("it is presented") { tray.now.presented == ["page"] }
                let (push, again) = (
                    try #require(PushedMessage.about(page)), try #require(PushedMessage.about(page, category: .repeat))
                )
                #expect(await [client.shouldPresent(push), client.shouldPresent(again)] == [false, true])
                #expect(try await apns.waitForRequests(3, to: 1)[2].payload.aps.category == "tocsin.repeat")
                try await client.acknowledge(page.id, in: page.topicId)
                try await Wait.until("a late repeat is held back") { await !client.shouldPresent(again) }
            }
        }
    }

    @Test func aPushThatComesBeforeItsMessageIsRememberedAndCanBeWithdrawn() async throws {
        try await Rig.run { rig in
            let (alice, tray) = (try await rig.user(), Tray())
            try await alice.createTopic("alerts")
            let client = try await rig.device(of: alice, options: .init(presenter: tray))
            let (inFront, behind) = (try await alice.publish("in front"), try await alice.publish("behind"))
            let push = try #require(PushedMessage.about(inFront))
            #expect(await [client.shouldPresent(push), client.shouldPresent(push)] == [true, false])
            let visible = VisibleNotification(identifier: "from APNs", messageID: behind.id, topicID: behind.topicId)
            tray.state.withLock { $0.visible = [visible] }
            try await client.sync()
            #expect(tray.now.presented.isEmpty && tray.now.visible == [visible])
            try await alice.perform("PUT /api/v1/topics/alerts/messages/\(behind.id)/read")
            try await client.sync()
            #expect(tray.now.visible.isEmpty && tray.now.badge == 1)
        }
    }

    @Test func aReceiptFollowsTheNotificationAndSparesTheVisiblePush() async throws {
        try await APNsRig.run { apns in
            let tray = Tray()
            let client = try await apns.rig.device(of: apns.alice, options: .init(presenter: tray))
            var registration = DeviceRegistration(apnsToken: apnsToken, isSandbox: false)
            registration.isSilentFirst = true
            try await client.register(registration)
            let message = try await apns.alice.publish("quietly")
            try await apns.waitForRequests(1, to: 1)

            tray.state.withLock { $0.isBroken = true }
            try await client.sync()
            #expect(try await apns.waitForTrails(of: message) { _ in true }.map(\.receipt) == [nil])
            tray.state.withLock { $0.isBroken = false }
            try await client.sync()
            try await apns.waitForTrails(of: message) { $0.status == .received }
            #expect(try apns.requests(to: 1).map(\.kind) == ["background"] && tray.now.presented == ["quietly"])
        }
    }

    @Test func aSyncRespectsQuietHours() async throws {
        try await APNsRig.run { apns in
            let tray = Tray()
            let client = try await apns.rig.device(of: apns.alice, options: .init(presenter: tray))
            try await client.register(DeviceRegistration(apnsToken: apnsToken, isSandbox: false))
            let hours = [-1, 1].map {
                Timestamp(milliseconds: SystemClock.wallMilliseconds + $0 * 3_600_000).description.dropFirst(11).prefix(
                    5)
            }
            try await apns.alice.perform(
                #"PUT /api/v1/quiet-hours {"start": "\#(hours[0])", "end": "\#(hours[1])", "timeZone": "UTC"}"#)
            try await apns.waitForTrails(of: apns.alice.publish("at night")) { $0.status == .quietHours }
            try await client.sync()
            #expect(tray.now.presented.isEmpty && tray.now.badge == 1)
        }
    }
}
