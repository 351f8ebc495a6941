import FoundationEssentials
import TocsinEventLoop
import TocsinKit
import TocsinUnicode

/// The client and the store that a command's environment calls for.
@CoreActor
struct LocalClient {
    enum Choice {
        /// The store of `TOCSIN_TOKEN`, or else that of `tocsin login`.
        case usual
        /// That of `tocsin login`, whether or not somebody is signed in.
        case login
        /// As `usual`, with nothing kept.
        case memory
    }

    nonisolated static let help = """
        It uses what "tocsin login" saved, or the token in TOCSIN_TOKEN. --url or TOCSIN_URL lists the nodes, with
        commas. TOCSIN_HOME is the folder of the local store (~/.local/share/tocsin), and TOCSIN_CA_FILE adds roots.
        It exits with 1 for a refusal, 2 for a wrong call, 75 when no node answered, and 77 when it is not signed in.
        """

    let client: TocsinClient
    let home: Home
    /// Nil for one in memory.
    let store: URL?
    private let isOffline: Bool

    init(_ call: Invocation, _ choice: Choice = .usual) throws {
        let environment = call.environment.filter { !$0.value.isEmpty }
        (home, isOffline) = (Home(environment), call.arguments.has("offline"))
        var options = TocsinClient.Options()
        options.transport = try CurlTransport(caFile: environment["TOCSIN_CA_FILE"])
        guard choice != .login else {
            (store, client) = (home.loginStore, try TocsinClient(storeAt: home.loginStore, options: options))
            return
        }
        options.nodes = try (call.arguments["url"] ?? environment["TOCSIN_URL"]).map(OperatorClient.urls)
        var (token, location) = (environment["TOCSIN_TOKEN"]?.withoutOuterSpaces, URL?.none)
        if let token {
            location = home.store(forToken: token)
        } else if let login = try home.savedLogin() {
            location = home.loginStore
            if choice == .memory { (token, options.nodes) = (login.token, options.nodes ?? login.nodes) }
        } else if isOffline, home.tokenStores.count == 1 {
            location = home.tokenStores[0]
        } else {
            throw CommandError("this needs \"tocsin login\", or a user's token in TOCSIN_TOKEN.", status: .unauthorized)
        }
        if let token {
            options.nodes = options.nodes ?? [OperatorClient.defaultURL]
            (options.tokenProvider, options.assumesSignIn) = ({ @Sendable _ in token }, true)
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
            let fate =
                store == nil
                ? "It is not kept." : "It waits in the outbox, which the next \"tocsin sync\" or \"publish\" sends."
            throw CommandError("\(error)\n\(fate)", status: store == nil ? .failure : ExitStatus(of: error))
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

extension Invocation {
    /// For a command that has no actions. `usage` is shown when the number of operands is not within `counts`.
    init(
        _ words: [String], environment: [String: String], usage: String, counts: ClosedRange<Int>,
        options: Set<String> = [], flags: Set<String> = [], letters: [String: String] = [:], optional: Set<String> = []
    ) throws {
        let arguments = try Arguments(
            words, options: options.union(["url"]), flags: flags.union(["json"]), letters: letters, optional: optional)
        guard counts.contains(arguments.positionals.count), arguments.positionals.first != "" else {
            throw CommandError.usage("say \"tocsin \(usage)\", and quote a name that has spaces. --help has examples.")
        }
        self.init(arguments: arguments, operands: arguments.positionals, environment: environment)
    }
}
