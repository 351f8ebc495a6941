import FoundationEssentials
import TocsinEventLoop
import TocsinKit

/// TocsinKit's client with a store on this machine, for the commands that also work offline.
@CoreActor
struct LocalClient {
    enum StoreChoice {
        /// The store of `TOCSIN_TOKEN`, or else that of `tocsin login`.
        case automatic
        /// The store of `tocsin login`, whether or not somebody is signed in.
        case login
        /// A store in memory, with the credentials that `automatic` would use.
        case memory
    }

    nonisolated static let help = """
        It uses what "tocsin login" saved, or the token in TOCSIN_TOKEN. --url or TOCSIN_URL lists the nodes, with
        commas. TOCSIN_HOME is the folder of the local store (~/.local/share/tocsin), and TOCSIN_CA_FILE adds roots.
        It exits with 1 for a refusal, 2 for a wrong call, 75 when no node answered, and 77 when it is not signed in.
        """

    let client: TocsinClient
    let home: Home
    /// The store's file, or nil if the store is in memory.
    let store: URL?
    private let isOffline: Bool

    init(_ call: Invocation, _ choice: StoreChoice = .automatic) throws {
        home = Home(call.environment)
        isOffline = call.has(.offline)
        var options = TocsinClient.Options()
        options.transport = try CurlTransport(caFile: call.caFile)
        guard choice != .login else {
            store = home.loginStore
            client = try TocsinClient(storeAt: home.loginStore, options: options)
            return
        }
        options.nodes = try call.givenNodes()
        var token = call.userToken
        let location: URL
        if let token {
            location = home.store(forToken: token)
        } else if let login = try home.savedLogin() {
            location = home.loginStore
            if choice == .memory {
                token = login.token
                options.nodes = options.nodes ?? login.nodes
            }
        } else if isOffline, home.tokenStores.count == 1 {
            location = home.tokenStores[0]
        } else {
            throw CommandError("this needs \"tocsin login\", or a user's token in TOCSIN_TOKEN.", status: .unauthorized)
        }
        if let token {
            options.nodes = options.nodes ?? Invocation.defaultNodes
            options.tokenProvider = { @Sendable _ in token }
            options.assumesSignIn = true
        }
        store = choice == .memory ? nil : location
        client = try TocsinClient(storeAt: store, options: options)
    }

    /// Syncs, unless the command was given `--offline`. Returns why the copy may be stale, if it may.
    func refresh() async throws -> CommandError? {
        var staleness: CommandError?
        do {
            if !isOffline, try await !client.sync().isComplete { staleness = Self.incomplete }
        } catch let error as TocsinError where error.kind == .unreachable {
            guard try await client.fetch(.syncStatus).caughtUpAt != nil else { throw error }
            staleness = CommandError("this is the local copy, which may be out of date. \(error)", status: .unreachable)
        }
        let status = try await client.fetch(.syncStatus)
        if isOffline, status.caughtUpAt == nil { warn("this store has not finished a sync yet. Run \"tocsin sync\".") }
        try await reportGap()
        return staleness
    }

    func reportGap() async throws {
        guard try await client.fetch(.syncStatus).gapAt != nil else { return }
        warn("some messages may have expired before this store could fetch them.")
        try await client.dismissGap()
    }

    /// `staleness` is thrown for a topic that the copy lacks, since a node might have it.
    func topic(_ reference: String, staleness: CommandError?) async throws -> TopicSummary {
        if let found = try await client.fetch(.topic(reference)) { return found }
        let hint = isOffline ? " in the local copy" : ""
        throw CommandError(
            "there is no topic \(String(reflecting: reference))\(hint). "
                + (staleness?.description ?? "\"tocsin topics\" lists them."),
            status: staleness?.status ?? .failure)
    }

    /// Sends the outbox up to an item, and throws unless a node has taken it.
    @discardableResult
    func deliver(_ item: OutboxItem) async throws -> OutboxItem {
        let settled: OutboxItem?
        do {
            settled = try await client.send(through: item.id)
        } catch let error as TocsinError where error.kind != .storage {
            let advice =
                store == nil
                ? "It is not kept." : "It waits in the outbox, which the next \"tocsin sync\" or \"publish\" sends."
            throw CommandError("\(error)\n\(advice)", status: store == nil ? .failure : ExitStatus(of: error))
        }
        guard let settled else {
            throw CommandError("another command took it out of the outbox. It may have been sent.")
        }
        if let problem = settled.problem { throw problem }
        return settled
    }

    static let incomplete = CommandError(
        "some topics' replicas are out of reach, so messages may be missing for now.", status: .unreachable)
}

func warn(_ text: String) { Terminal.errors.write("tocsin: \(text.printable)\n") }
