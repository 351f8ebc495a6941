import Testing
import TocsinModel
import TocsinNghttp2

@testable import TocsinDelivery
@testable import TocsinProviders
@testable import TocsinTopics

struct APNsNotificationTests {
    private func alert(
        priority: Int = 3, body: String = "disk full", hidesContent: Bool = false, expiresAt: Timestamp? = nil,
        isRepeat: Bool = false
    ) -> Alert {
        let message = Message(
            id: "m1", topicId: "t1", title: "Server", body: body, createdAt: Timestamp(milliseconds: 0),
            expiresAt: expiresAt, priority: priority, tags: ["disk"], url: "https://example.com", key: "db")
        return Alert(
            topicID: "t1", topicName: "alerts", hidesContent: hidesContent, message: message, json: [],
            isRepeat: isRepeat)
    }

    private func text(_ alert: Alert) -> String {
        String(decoding: APNsNotification(alert).payload(badge: 7), as: UTF8.self)
    }

    private func header(_ name: String, of alert: Alert) -> String? {
        APNsNotification(alert).headers(atMilliseconds: 1_000).fields.first { $0.name == name }?.value
    }

    @Test(arguments: [
        (1, "5", "passive", false), (2, "5", "passive", false), (3, "10", "active", true),
        (4, "10", "time-sensitive", true), (5, "10", "time-sensitive", true),
    ])
    func priorityDecidesUrgencyLevelAndSound(priority: Int, urgency: String, level: String, sounds: Bool) {
        let again = alert(priority: priority, isRepeat: true)
        let alert = alert(priority: priority)
        #expect(header("apns-priority", of: alert) == urgency)
        #expect(text(alert).contains(#""interruption-level":"\#(level)""#))
        #expect(text(alert).contains(#""sound":"default""#) == sounds)
        #expect(text(again).contains(#""sound":"default""#) && header("apns-priority", of: again) == "10")
    }

    @Test func hiddenContentLeavesIdsAlone() {
        let expected = """
            {"aps":{"badge":7,"alert":{"title":"New message"},"content-available":1,"mutable-content":1,\
            "thread-id":"t1","category":"tocsin.alert","interruption-level":"active","sound":"default"},\
            "messageId":"m1","topicId":"t1"}
            """
        #expect(text(alert(hidesContent: true)) == expected)
    }

    @Test func aCutPayloadHasRoomForAnyBadge() {
        #expect(APNsNotification(alert(body: String(repeating: "x", count: 5000))).payload(badge: .max).count == 4096)
    }

    @Test func eachPushOfOneAlertHasItsOwnBadge() {
        let notification = APNsNotification(alert())
        for badge in [1, 1, 20, 1] {
            #expect(notification.payload(badge: badge).starts(with: #"{"aps":{"badge":\#(badge),"alert""#.utf8))
        }
    }

    @Test func aLaterPushOfOneAlertExpiresLater() {
        let notification = APNsNotification(alert())
        let values = [1_000, 1_500, 9_000].map { notification.headers(atMilliseconds: $0).fields.last?.value }
        #expect(values == ["86401", "86401", "86409"])
    }

    @Test func aPushExpiresAfterADayOrWithItsMessage() {
        #expect(header("apns-expiration", of: alert()) == "86401")
        #expect(header("apns-expiration", of: alert(expiresAt: Timestamp(milliseconds: 60_000))) == "60")
    }
}
