import TocsinCluster
import TocsinCrypto
import TocsinEventLoop
import TocsinLog
import TocsinReplication
import TocsinSQLite
import TocsinSettings
import TocsinStore

/// What a node keeps in its data folder, read or made at its start.
struct NodeFiles {
    static let nameFile = "node"
    static let operatorTokenFile = "admin-token"
    /// A process that finds the database damaged leaves this file for the next process.
    static let corruptionFile = "corrupt"

    let folder: DataFolder
    private let settings: ServerSettings

    init(settings: ServerSettings) throws {
        self.settings = settings
        folder = try DataFolder(path: settings.dataDirectory)
    }

    /// A folder keeps the name that it was first used under.
    func name() throws -> NodeName {
        let saved = try folder.lines(of: Self.nameFile).first
        if let saved, let given = settings.node, saved != given {
            throw CommandError(
                "the data folder \(folder.path) belongs to the node \(saved), not \(given). "
                    + "Leave out --node, or give another --data.")
        }
        // Machines that are cloned, and nodes on one machine, share a host name.
        let suffix = Hex.encode(SecureRandom.bytes(3))
        let text =
            saved ?? settings.node ?? (NodeName("\(Machine.hostName)-\(suffix)")?.description ?? "node-\(suffix)")
        guard let name = NodeName(text) else {
            throw CommandError("\(folder.path)/\(Self.nameFile) does not hold a node's name.")
        }
        if saved == nil { try folder.save([text], as: Self.nameFile) }
        return name
    }

    func operatorToken() throws -> String {
        if let token = try settings.adminToken ?? folder.lines(of: Self.operatorTokenFile).first { return token }
        let token = "op_" + Hex.encode(SecureRandom.bytes(24))
        try folder.save([token], as: Self.operatorTokenFile)
        return token
    }

    /// The addresses to join. A node that has lost its database also tries the members that it last knew.
    func seeds(hasDirectory: Bool) -> [HostPort] {
        guard settings.clusterSecret != nil else { return [] }
        return settings.join + (hasDirectory ? [] : lastKnownPeers)
    }

    /// Whether there is anybody to get the data back from.
    var canRefill: Bool { settings.clusterSecret != nil && !lastKnownPeers.isEmpty }

    /// Opens the database. A damaged one is set aside if peers can refill it.
    func openStore(logger: Logger) throws -> (store: RecordStore, contents: StoreContents) {
        if try folder.lines(of: Self.corruptionFile).isEmpty || !canRefill {
            do {
                return try open()
            } catch  where Self.isDamage(error) {
                guard canRefill else {
                    throw CommandError(
                        "\(folder.databasePath) is damaged or is no Tocsin database, and this node has no peers to refill it. "
                            + "It was left as it is: restore a backup.")
                }
            }
        }
        let aside = try folder.setDatabaseAside(suffix: "corrupt-\(SystemClock.wallMilliseconds)")
        folder.remove(Self.corruptionFile)
        logger.error("The database is damaged. It was set aside, and peers will refill a new one", ["file": aside])
        return try open()
    }

    private static func isDamage(_ error: any Error) -> Bool {
        if case StoreError.foreignFile = error { true } else { (error as? SQLiteError)?.isCorruption ?? false }
    }

    private var lastKnownPeers: [HostPort] {
        ((try? folder.lines(of: StoreQueue.peersFileName)) ?? []).compactMap { try? HostPort(parsing: $0) }
    }

    private func open() throws -> (RecordStore, StoreContents) {
        try folder.createDatabaseFile()
        let store = try RecordStore(path: folder.databasePath)
        // A disk that is full already must not keep the node from serving what it has.
        try? folder.claimReserve()
        return (store, try store.contents())
    }
}
