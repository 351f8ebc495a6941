import Glibc
import TocsinEventLoop
import TocsinHarness

/// Gives each node of a cluster a small file system of its own: a tmpfs, in a mount namespace that needs no root.
@CoreActor
struct SmallDisks {
    let megabytes: Int
    /// False where the machine has no such namespaces. A quota then stands in for the disks.
    let areReal: Bool
    private let cluster: LocalCluster

    /// Call it before the nodes start.
    init(megabytes: Int, for cluster: LocalCluster) async throws(ToolError) {
        self.megabytes = megabytes
        self.cluster = cluster
        let trial = Self.launcher(mounting: "\(cluster.folder)/trial", megabytes: megabytes) + ["true"]
        let child = try ChildProcess(trial[0], Array(trial.dropFirst()), logFile: "\(cluster.folder)/trial.log")
        areReal = try await child.waitForExit() == .code(0)
        for node in cluster.nodes {
            if areReal {
                node.launcher = Self.launcher(mounting: node.dataFolder, megabytes: megabytes)
            } else {
                node.arguments += ["--storage-quota-mb", "\(megabytes / 2)"]
            }
        }
    }

    /// Takes all the free space of every disk, as another program might.
    func crowd() throws(ToolError) {
        guard areReal else { return }
        for node in cluster.nodes {
            guard let id = node.processID else { continue }
            let file = open("/proc/\(id)/root\(node.dataFolder)/ballast", O_WRONLY | O_CREAT | O_APPEND, 0o600)
            guard file >= 0 else { throw ToolError("cannot reach the disk of \(node.name)") }
            defer { close(file) }
            let block = [UInt8](repeating: 1, count: 64 << 10)
            while write(file, block, block.count) > 0 {}
        }
    }

    /// The signal at the parent's death is asked for again, since a change of credentials may clear it.
    private static func launcher(mounting folder: String, megabytes: Int) -> [String] {
        let script = #"mkdir -p "$0" && mount -t tmpfs -o size=\#(megabytes)m,mode=700 tmpfs "$0" && exec "$@""#
        return ["unshare", "--map-root-user", "--mount", "sh", "-c", script, folder, "setpriv", "--pdeathsig", "KILL"]
    }
}
