import Foundation
import Observation
import TocsinKit

/// The app as a whole: who is signed in, which topic is open, and what happens at each event of the app's life.
@MainActor @Observable
public final class AppModel {
    public enum Screen: Equatable, Sendable {
        /// The store has not been read yet.
        case starting
        case signIn
        case topics
    }

    public enum Tab: Hashable, Sendable {
        case incidents, topics
    }

    /// iOS gives a background task about 30 s.
    static let backgroundTime = Duration.seconds(25)

    public let client: TocsinClient
    public let signIn: SignInModel
    public let topics: TopicListModel
    public let incidents: IncidentsModel
    public var tab = Tab.topics
    /// The ids of the incidents on their tab's navigation stack.
    public var incidentPath: [String] = []
    /// The ids of the topics on the navigation stack.
    public var path: [String] = []
    public private(set) var screen = Screen.starting
    /// Why pushes will not come.
    public var pushFault: String? { systemFault ?? registrationFault }
    private var systemFault: String?
    private var registrationFault: String?
    @ObservationIgnored private var running: Task<Void, Never>?

    /// - Parameters:
    ///   - client: It should have a presenter.
    ///   - offersSingleSignOn: For a client that has a token provider.
    public init(client: TocsinClient, offersSingleSignOn: Bool = false) {
        self.client = client
        signIn = SignInModel(client: client, offersSingleSignOn: offersSingleSignOn)
        topics = TopicListModel(client: client)
        incidents = IncidentsModel(client: client)
    }

    /// Follows the account until the task is cancelled.
    public func observe() async {
        do {
            for try await account in client.observe(.account) {
                screen = account == nil ? .signIn : .topics
                if let account {
                    signIn.fill(from: account)
                } else {
                    path = []
                    incidentPath = []
                }
            }
        } catch {
            screen = .signIn
        }
    }

    /// The app streams only while it is in front. Otherwise the server would wait for its receipts before each push.
    public func setActive(_ isActive: Bool) {
        guard isActive != (running != nil) else { return }
        running?.cancel()
        running = isActive ? Task { [client] in await client.run() } : nil
    }

    /// For each launch, and each change of the token.
    public func register(_ registration: DeviceRegistration) async {
        do {
            try await client.register(registration)
            registrationFault = nil
        } catch {
            registrationFault = error.localizedDescription
        }
    }

    /// For when the system gives no token, or the user allows no notifications.
    public func pushesUnavailable(because reason: String) { systemFault = reason }

    /// For a push that wakes the app, and for a scheduled refresh. Nil means that the sync failed.
    ///
    /// - Parameter push: The message that the push has shown, if it was a visible one.
    @discardableResult
    public func syncInBackground(after push: PushedMessage? = nil) async -> SyncResult? {
        // In front, the system asks before it shows a push, and `shouldPresent` decides.
        if let push, running == nil { try? await client.noteShown(push) }
        return try? await client.sync(within: Self.backgroundTime)
    }

    /// For a tap on a notification.
    public func open(_ push: PushedMessage) async {
        try? await client.noteShown(push)
        path = [push.topicID]
        incidentPath = push.incidentID.map { [$0] } ?? []
        tab = push.incidentID == nil ? .topics : .incidents
    }

    /// For a tap on a notification that sums up a storm.
    public func openIncidents() {
        incidentPath = []
        tab = .incidents
    }

    /// For a notification's Acknowledge button. It needs neither the message nor a network.
    ///
    /// - Returns: False if the team has yet to hear of it, which the user should be told.
    public func acknowledge(_ push: PushedMessage) async -> Bool {
        do {
            let item = try await client.acknowledge(push)
            try await client.markRead(push.messageID, in: push.topicID)
            await syncInBackground(after: push)
            if let item { return try await client.outboxItem(item.id)?.state == .sent }
            return try await client.fetch(.message(push.messageID))?.isAcknowledgementWaiting != true
        } catch {
            return false
        }
    }
}
