import TocsinEventLoop
import TocsinReplication
import TocsinStore

enum BackupCommand: Command {
    static let name = "backup"
    static let summary = "Copy a running cluster, or one node, to a file"
    static let help = """
        Usage: tocsin backup FILE [--url URLS]    the whole cluster, through its API
               tocsin backup FILE --data DIR      the node that uses this data folder, running or not

        The file holds every message, and the secrets of webhooks. It is readable by its owner alone.

        \(OperatorClient.help)
        """

    /// How long a partition may be out of reach, as during a failover, before the backup fails.
    static let patience = Duration.seconds(10)

    @CoreActor
    static func run(arguments: [String], environment: [String: String]) async throws -> Int32 {
        let arguments = try Arguments(arguments, options: ["data", "url"])
        guard arguments.positionals.count == 1, let path = arguments.positionals.first else {
            throw CommandError("name the file to write: tocsin backup FILE [--data DIR].")
        }
        let summary: Backup.Summary
        if let folder = arguments["data"] {
            guard arguments["url"] == nil else {
                throw CommandError.usage("give --data for a node or --url for a cluster, not both.")
            }
            summary = try await Backup.save(nodeIn: folder, to: path)
        } else {
            let client = try OperatorClient(arguments: arguments, environment: environment)
            // A wrong address or token is told at once, not after the patience that a failover gets.
            _ = try await client.send("GET", "/api/v1/cluster")
            summary = try await Backup.save(clusterTo: path) { try await export($0, after: $1, from: client) }
        }
        Terminal.output.write(
            "Saved \(summary.entryCount) messages in \(summary.shardCount) of 256 partitions to \(path).\n")
        return 0
    }

    @CoreActor
    private static func export(_ partition: Partition, after heads: Heads, from client: OperatorClient) async throws
        -> PartitionExport
    {
        let start = SystemClock.monotonic
        while true {
            do {
                let path = "/api/v1/cluster/partitions/\(partition.index)/export"
                return try PartitionExport(wireBytes: try await client.send("POST", path, body: heads.wireBytes))
            } catch let error as CommandError {
                guard SystemClock.monotonic - start < patience else {
                    throw CommandError("partition \(partition) cannot be read, so no backup was made: \(error)")
                }
                await CoreActor.loop.sleep(for: .milliseconds(250))
            }
        }
    }
}
