import TocsinCluster
import TocsinCrypto
import TocsinEventLoop
import TocsinLog
import TocsinRecords
import TocsinReplication
import TocsinSQLite
import TocsinSettings
import TocsinStore

/// What a node keeps in its data folder, read or made at its start.
struct NodeFiles {
    struct OpenedStore {
        let store: RecordStore
        let contents: StoreContents
        /// Every row has just been checked.
        let isChecked: Bool
    }

    static let nameFile = "node"
    static let operatorTokenFile = "admin-token"
    /// A process that finds the database damaged leaves this file for the next process.
    static let corruptionFile = "corrupt"

    /// A node without peers checks every row of a file up to this size before it serves. A larger file would keep it
    /// down for too long, so it is checked while the node serves, unless damage has been met.
    static let checkedByteLimit = 256 << 20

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

    /// Opens the database. A damaged one is set aside if peers can refill it, and otherwise stops the start.
    func openStore(logger: Logger) throws -> OpenedStore {
        let isKnownDamaged = try !folder.lines(of: Self.corruptionFile).isEmpty
        guard canRefill else { return try openOnlyCopy(isKnownDamaged: isKnownDamaged) }
        if !isKnownDamaged {
            do {
                return try open(checksRows: false)
            } catch is DatabaseDamage {}
        }
        let aside = try folder.setDatabaseAside(suffix: "corrupt-\(SystemClock.wallMilliseconds)")
        folder.remove(Self.corruptionFile)
        logger.error("The database is damaged. It was set aside, and peers will refill a new one", ["file": aside])
        return try open(checksRows: false)
    }

    private func openOnlyCopy(isKnownDamaged: Bool) throws -> OpenedStore {
        // The name is saved after the database has been made.
        if !folder.hasDatabase, settings.join.isEmpty, try !folder.lines(of: Self.nameFile).isEmpty {
            throw CommandError(
                "\(folder.databasePath) is missing, and this node has no peers to refill it: restore a backup, or "
                    + "empty the folder to start anew.")
        }
        do {
            let opened = try open(checksRows: isKnownDamaged || folder.databaseByteCount <= Self.checkedByteLimit)
            folder.remove(Self.corruptionFile)
            return opened
        } catch let damage as DatabaseDamage {
            let cure = damage.isSalvageable ? ", or give this file to \"tocsin restore --salvage\"" : ""
            throw CommandError(
                "\(folder.databasePath) is damaged, and this node has no peers to refill it:\n\(damage)\n"
                    + "It was left as it is: restore a backup\(cure).")
        }
    }

    private var lastKnownPeers: [HostPort] {
        ((try? folder.lines(of: StoreQueue.peersFileName)) ?? []).compactMap { try? HostPort(parsing: $0) }
    }

    private func open(checksRows: Bool) throws -> OpenedStore {
        // SQLite needs a little room to open a database, and on a full disk the reserve is all that there is.
        folder.resizeReserve(to: 0)
        if folder.hasDatabase {
            try DatabaseCheck.check(fileAt: folder.databasePath, checksRows: checksRows)
        } else {
            try folder.createDatabase()
        }
        do {
            let store = try RecordStore(path: folder.databasePath)
            let contents = try store.contents(lookups: Lookups.terms)
            store.countAllUsage()
            return OpenedStore(store: store, contents: contents, isChecked: checksRows)
        } catch {
            throw DatabaseDamage(error) ?? error
        }
    }
}
