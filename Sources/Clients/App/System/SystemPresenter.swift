#if canImport(SwiftUI) && os(iOS)
    import Foundation
    import TocsinKit
    import UserNotifications

    /// Carries plans out in the system's notification center.
    struct SystemPresenter: NotificationPresenter {
        static let acknowledgeAction = "tocsin.acknowledge"

        static func registerCategories() {
            let button = UNNotificationAction(identifier: acknowledgeAction, title: "Acknowledge")
            let categories = NotificationCategory.allCases.map {
                UNNotificationCategory(
                    identifier: $0.rawValue, actions: $0 == .resolved ? [] : [button], intentIdentifiers: [])
            }
            UNUserNotificationCenter.current().setNotificationCategories(Set(categories))
        }

        /// Shows a remark of the app's own, which is about no message.
        static func remark(_ text: String) async throws {
            let content = UNMutableNotificationContent()
            content.body = text
            try await UNUserNotificationCenter.current().add(
                UNNotificationRequest(identifier: "tocsin.remark", content: content, trigger: nil))
        }

        func visibleNotifications() async -> [VisibleNotification] {
            await UNUserNotificationCenter.current().deliveredNotifications().compactMap { notification in
                PushedMessage(userInfo: notification.request.content.userInfo).map {
                    VisibleNotification(
                        identifier: notification.request.identifier, messageID: $0.messageID, topicID: $0.topicID)
                }
            }
        }

        func apply(_ plan: NotificationPlan) async throws {
            let center = UNUserNotificationCenter.current()
            center.removeDeliveredNotifications(withIdentifiers: plan.withdraw)
            for notification in plan.present {
                let content = UNMutableNotificationContent()
                content.title = notification.title
                content.body = String(notification.message.body.prefix(1000))
                content.threadIdentifier = notification.topic.id
                content.userInfo = notification.userInfo
                content.categoryIdentifier = notification.category.rawValue
                content.sound = notification.isAudible ? .default : nil
                content.interruptionLevel =
                    notification.isTimeSensitive ? .timeSensitive : notification.isAudible ? .active : .passive
                try await center.add(
                    UNNotificationRequest(identifier: notification.message.id, content: content, trigger: nil))
            }
            if plan.omittedCount > 0 { try await Self.remark("\(plan.omittedCount) more messages") }
            // The user may have turned badges off.
            try? await center.setBadgeCount(plan.badge)
        }
    }
#endif
