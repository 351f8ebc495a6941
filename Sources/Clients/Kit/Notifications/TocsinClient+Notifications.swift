import TocsinModel

extension TocsinClient {
    /// For a push that arrives while the app is in front: says whether to show it, and remembers that it was shown.
    ///
    /// It is not shown if its message has been shown, read or acknowledged. A repeat is shown unless its incident has
    /// been answered, since that is what a page is for.
    public func shouldPresent(_ push: PushedMessage) async -> Bool {
        // When the store fails, twice is better than never.
        let decision = try? await exclusively(.notifications) {
            guard try store[.session] != nil else { return false }
            guard !push.isRepeat else {
                return try !store.isRepeatAnswered(push.messageID, isCurrent: connection == .live)
            }
            guard try !store.wasShown(push.messageID), try !store.isAnswered(push.messageID, in: push.topicID) else {
                return false
            }
            try noteShown(push)
            return true
        }
        return decision ?? true
    }

    /// Remembers that the system has shown a push, so that the next sync does not present its message again.
    ///
    /// Call it for a push that wakes the app in the background, and for a notification that the user taps.
    public func noteShown(_ push: PushedMessage) throws {
        guard try store[.session] != nil else { return }
        try write { try $0.recordNotifications(shown: [push.messageID]) }
    }

    /// Gives the presenter a plan, if there is anything to do, and then sends a receipt.
    ///
    /// ``run()`` and ``sync(within:)`` do this by themselves. Call it after marking something read outside of them.
    public func updateNotifications() async throws {
        try await present()
        try await sendReceipt()
    }

    func present() async throws {
        guard let presenter = options.presenter else { return }
        try await exclusively(.notifications) { try await present(with: presenter) }
    }

    private func present(with presenter: any NotificationPresenter) async throws {
        let visible = await presenter.visibleNotifications()
        let isSignedIn = try store[.session] != nil
        // This covers a crash between presenting a notification and recording it.
        if isSignedIn {
            try store.recordNotifications(shown: visible.map(\.messageID).filter { try !store.wasShown($0) })
        }
        var plan = NotificationPlan()
        let (wanted, skipped) = try await choose(omitted: &plan.omittedCount)
        // A mark may have come while the trails were read.
        plan.present = try wanted.compactMap(store.notification).sorted { $0.message.createdAt < $1.message.createdAt }
        let shownIDs = Set(visible.map(\.messageID) + plan.present.map(\.message.id))
        var seen: Set<String> = []
        plan.withdraw = try visible.filter {
            try !isSignedIn || !seen.insert($0.messageID).inserted || store.isSettled($0.messageID, in: $0.topicID)
                || store.laterMessages(replacing: $0.messageID).contains(where: shownIDs.contains)
        }.map(\.identifier)
        plan.badge = try fetch(.unreadCount)
        if !plan.present.isEmpty || !plan.withdraw.isEmpty || plan.omittedCount > 0 || plan.badge != lastBadge {
            try await presenter.apply(plan)
            lastBadge = plan.badge
        }
        guard try store[.session] != nil else { return }
        try write { try $0.recordNotifications(shown: plan.present.map(\.message.id), skipped: skipped + wanted) }
    }

    private func choose(omitted: inout Int) async throws -> (wanted: [String], skipped: [String]) {
        var wanted: [String] = []
        var skipped: [String] = []
        var asksServer = true
        for message in try store.dueMessages() {
            if try store.awaitsIncident(message.id) { continue }
            guard let notification = try store.notification(for: message.id) else {
                skipped.append(message.id)
                continue
            }
            guard wanted.count < options.notificationLimit else {
                omitted += 1
                skipped.append(message.id)
                continue
            }
            var isLeftToServer = false
            if message.due == .synced, asksServer {
                let answer = try await self.isLeftToServer(notification.message)
                isLeftToServer = answer ?? false
                asksServer = answer != nil
            }
            if isLeftToServer { skipped.append(message.id) } else { wanted.append(message.id) }
        }
        return (wanted, skipped)
    }

    /// Whether the server has pushed a message visibly to this device, which the user may have swiped away since, or
    /// has chosen to leave the user alone. Nil when no node says so in time.
    private func isLeftToServer(_ message: Message) async throws -> Bool? {
        guard let device = try store[.deviceID] else { return nil }
        let path =
            "/topics/\(message.topicId.percentEncoded())/messages/\(message.id.percentEncoded())/deliveries?device=\(device.percentEncoded())"
        let trails = try? await send(APIRequest("GET", path), in: session, expecting: Page<DeliveryTrail>.self).items
        try Task.checkCancellation()
        return trails?.contains { [.delivered, .quietHours, .notPaged].contains($0.status) }
    }
}
