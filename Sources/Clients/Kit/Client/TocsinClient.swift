import Foundation
import TocsinModel

/// One account's topics and messages, kept on this device and in step with a cluster whenever a node can be reached.
///
/// ```swift
/// let client = try TocsinClient(storeAt: folder.appending(path: "tocsin.db"))
/// try await client.signIn(to: NodeAddress.list("alerts.example.com"), name: "ana", password: password)
/// Task { await client.run() }
/// for try await topics in client.observe(.topics) { show(topics) }
/// ```
///
/// Queries read the local store alone, and changes go through a durable outbox, so both work offline. Calls throw
/// ``TocsinError``, or `CancellationError` when their task is cancelled. Several processes may share a store.
public actor TocsinClient {
    /// Gives the current bearer token, such as an OpenID Connect provider's.
    ///
    /// `mustRefresh` is true when a node has just refused the last one.
    public typealias TokenProvider = @Sendable (_ mustRefresh: Bool) async throws -> String

    /// What an app can add to a client.
    public struct Options: Sendable {
        /// For ``TocsinClient/signIn(to:)``. Its tokens are never stored, so give it at every launch.
        public var tokenProvider: TokenProvider?
        /// Without one, no notification is planned, and a receipt is sent for whatever is stored.
        public var presenter: (any NotificationPresenter)?
        /// The most notifications in one plan.
        public var notificationLimit = 20
        /// How long a node may be silent before the next is tried.
        public var requestPatience = Duration.seconds(8)

        /// An idle stream says something at least every 35 s.
        package var streamTimeout = Duration.seconds(45)
        package var transport: (any Transport)?
        /// The nodes to call in place of those that were stored at sign-in.
        package var nodes: [String]?
        /// Treats a new store as signed in with `tokenProvider`, so that it can queue before any node has answered.
        package var assumesSignIn = false

        public init(tokenProvider: TokenProvider? = nil, presenter: (any NotificationPresenter)? = nil) {
            self.tokenProvider = tokenProvider
            self.presenter = presenter
        }
    }

    /// What the client's own tasks wait for.
    enum WakeReason {
        /// The store or the connection state may have changed.
        case change
        /// A node may answer now.
        case network
        /// Some exclusive work has ended.
        case workEnded
    }

    /// Work that two tasks must not do at once.
    enum ExclusiveWork {
        case account, outbox, notifications
    }

    /// Other processes' writes and messages' expiry are noticed within this time.
    static let pollInterval = Duration.seconds(1)

    let store: ClientStore
    let options: Options
    let transport: any Transport
    private let executor = QueueExecutor(name: "tocsin-client")
    private var sleepers: [Task<Void, Never>: WakeReason] = [:]
    private var workInProgress: Set<ExclusiveWork> = []

    /// How the connection stands. It is ``ConnectionState/stopped`` unless ``run()`` is under way.
    public internal(set) var connection = ConnectionState.stopped {
        didSet { if connection != oldValue { wake(.change) } }
    }
    /// The connection attempts of `run()` that are under way. `reconnect()` cancels them.
    var attempts: Set<Task<Void, any Error>> = []
    /// This launch's push token, and the sign-in with which it was last registered.
    var device: (registration: DeviceRegistration, registeredIn: Session?)?
    /// How many changes `/sync` has brought since the client was made.
    var changeCount = 0
    /// Whether the latest page of `/sync` could reach the replicas of every topic.
    var isFeedComplete = false
    var lastReceipt: String?
    var lastBadge: Int?
    /// The node that answered last. The stored one is for the next launch.
    var preferredNode: String?

    public nonisolated var unownedExecutor: UnownedSerialExecutor { executor.asUnownedSerialExecutor() }

    /// Opens a store, and makes it and its folder if need be. It does not use the network.
    ///
    /// - Parameters:
    ///   - location: A file's URL. With nil, everything is kept in memory and ends with the client.
    ///   - options: A source of tokens and a presenter of notifications, if the app has them.
    /// - Throws: ``TocsinError/Kind/storage``, also for a store from a newer release, which is left untouched.
    public init(storeAt location: URL?, options: Options = Options()) throws(TocsinError) {
        store = try ClientStore(at: location)
        self.options = options
        transport = options.transport ?? URLSessionTransport.shared
        preferredNode = try store[.node]
        if options.assumesSignIn, try store[.session] == nil {
            try store.file.write { [store] in if try store[.session] == nil { try store.begin(Session(nodes: [])) } }
        }
    }

    func wake(_ reason: WakeReason) {
        for (sleeper, awaited) in sleepers where awaited == reason { sleeper.cancel() }
    }

    func sleep(until reason: WakeReason, atMost limit: Duration = pollInterval) async {
        let sleeper = Task.sleeper(until: .now + limit)
        sleepers[sleeper] = reason
        await sleeper.join()
        sleepers[sleeper] = nil
    }

    func waitForChange(since revision: ClientStore.Revision) async throws {
        while try store.revision() == revision {
            await sleep(until: .change)
            try Task.checkCancellation()
        }
    }

    func exclusively<Value>(_ kind: ExclusiveWork, _ work: () async throws -> Value) async throws -> Value {
        while !workInProgress.insert(kind).inserted {
            await sleep(until: .workEnded)
            try Task.checkCancellation()
        }
        defer {
            workInProgress.remove(kind)
            wake(.workEnded)
        }
        return try await work()
    }

    /// Changes the store, and lets observers know.
    @discardableResult
    func write<Value>(_ change: (ClientStore) throws -> Value) throws -> Value {
        defer { wake(.change) }
        return try change(store)
    }
}
