#if canImport(SwiftUI) && os(iOS)
    import BackgroundTasks
    import Foundation
    import TocsinKit
    import UIKit
    import UserNotifications

    /// Passes the system's events to the ``AppModel``: APNs registration, pushes, background refresh and the
    /// Acknowledge button.
    @MainActor
    open class TocsinAppDelegate: NSObject, UIApplicationDelegate, @preconcurrency UNUserNotificationCenterDelegate {
        /// It must be in `BGTaskSchedulerPermittedIdentifiers`.
        static let refreshTask = "tocsin.refresh"

        /// Override it to offer single sign-on.
        open var tokenProvider: TocsinClient.TokenProvider? { nil }

        /// Whether pushes go through Apple's sandbox. Override it for a release build that is signed for development.
        open var usesSandbox: Bool {
            #if DEBUG
                true
            #else
                false
            #endif
        }

        lazy var model = Result<AppModel, any Error> {
            var folder = URL.applicationSupportDirectory.appending(path: "Tocsin")
            let options = TocsinClient.Options(tokenProvider: tokenProvider, presenter: SystemPresenter())
            let client = try TocsinClient(storeAt: folder.appending(path: "client.db"), options: options)
            // A phone that is restored from this one's backup must not get its token and its device id.
            var values = URLResourceValues()
            values.isExcludedFromBackup = true
            try folder.setResourceValues(values)
            return AppModel(client: client, offersSingleSignOn: tokenProvider != nil)
        }

        private var app: AppModel? { try? model.get() }

        open func application(
            _ application: UIApplication, didFinishLaunchingWithOptions options: [UIApplication.LaunchOptionsKey: Any]?
        ) -> Bool {
            UNUserNotificationCenter.current().delegate = self
            SystemPresenter.registerCategories()
            BGTaskScheduler.shared.register(forTaskWithIdentifier: Self.refreshTask, using: .main) { task in
                nonisolated(unsafe) let task = task
                MainActor.assumeIsolated { self.refresh(task) }
            }
            scheduleRefresh()
            Task {
                let center = UNUserNotificationCenter.current()
                if (try? await center.requestAuthorization(options: [.alert, .sound, .badge])) != true {
                    app?.pushesUnavailable(because: "Notifications are turned off in Settings.")
                }
            }
            application.registerForRemoteNotifications()
            return true
        }

        open func application(
            _ application: UIApplication, didRegisterForRemoteNotificationsWithDeviceToken token: Data
        ) {
            let device = DeviceRegistration(apnsToken: token, isSandbox: usesSandbox, label: UIDevice.current.model)
            Task { await app?.register(device) }
        }

        open func application(
            _ application: UIApplication, didFailToRegisterForRemoteNotificationsWithError error: any Error
        ) {
            app?.pushesUnavailable(because: error.localizedDescription)
        }

        open func application(_ application: UIApplication, didReceiveRemoteNotification userInfo: [AnyHashable: Any])
            async -> UIBackgroundFetchResult
        {
            guard let result = await app?.syncInBackground(after: PushedMessage(userInfo: userInfo)) else {
                return .failed
            }
            return result.changeCount > 0 ? .newData : .noData
        }

        open func userNotificationCenter(_ center: UNUserNotificationCenter, willPresent notification: UNNotification)
            async -> UNNotificationPresentationOptions
        {
            if notification.request.trigger is UNPushNotificationTrigger,
                let push = PushedMessage(userInfo: notification.request.content.userInfo),
                await app?.client.shouldPresent(push) == false
            {
                return []
            }
            return [.banner, .list, .sound]
        }

        open func userNotificationCenter(
            _ center: UNUserNotificationCenter, didReceive response: UNNotificationResponse
        ) async {
            guard let app else { return }
            let userInfo = response.notification.request.content.userInfo
            guard userInfo["storm"] == nil else { return app.openIncidents() }
            guard let push = PushedMessage(userInfo: userInfo) else { return }
            guard response.actionIdentifier == SystemPresenter.acknowledgeAction else { return await app.open(push) }
            if await !app.acknowledge(push) {
                try? await SystemPresenter.remark("Your acknowledgement has not reached the server. Open the app.")
            }
        }

        private func refresh(_ task: BGTask) {
            scheduleRefresh()
            let work = Task { task.setTaskCompleted(success: await app?.syncInBackground() != nil) }
            task.expirationHandler = { @Sendable in work.cancel() }
        }

        private func scheduleRefresh() {
            let request = BGAppRefreshTaskRequest(identifier: Self.refreshTask)
            request.earliestBeginDate = Date(timeIntervalSinceNow: 15 * 60)
            try? BGTaskScheduler.shared.submit(request)
        }
    }
#endif
