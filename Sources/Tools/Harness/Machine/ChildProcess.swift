import FoundationEssentials
import Glibc
import TocsinEventLoop

/// A program run as a child of this process. The kernel kills it when this process ends, however that happens.
@CoreActor
package final class ChildProcess {
    package enum Exit: Equatable, Sendable {
        case code(Int32)
        case signal(Int32)
    }

    package enum Signal: Sendable {
        case terminate, kill, freeze, thaw

        fileprivate var number: Int32 {
            switch self {
            case .terminate: SIGTERM
            case .kill: SIGKILL
            case .freeze: SIGSTOP
            case .thaw: SIGCONT
            }
        }
    }

    private static let searchPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

    package let id: pid_t
    private let program: String
    private let logFile: String
    private var collectedExit: Exit?

    /// The child sees only `environment` and a standard `PATH`. Both of its outputs are appended to `logFile`.
    package init(_ program: String, _ arguments: [String], environment: [String: String] = [:], logFile: String)
        throws(ToolError)
    {
        // posix_spawn cannot ask for a signal at the parent's death, so util-linux's setpriv does, and the shell covers
        // a death before that. Each replaces itself with the next. The signal follows the spawning thread, which is
        // CoreActor's and lasts as long as the process.
        let wrapper = [
            "setpriv", "--pdeathsig", "KILL", "sh", "-c", #"[ "$PPID" = "$0" ] && exec "$@""#, "\(getpid())",
        ]
        let variables = environment.merging(["PATH": Self.searchPath]) { given, _ in given }.map { "\($0)=\($1)" }
        self.program = program
        self.logFile = logFile
        id = try Self.spawn(wrapper + [program] + arguments, variables: variables, logFile: logFile)
    }

    /// Nil while the child runs or is frozen.
    package var exit: Exit? {
        var status: Int32 = 0
        if collectedExit == nil, waitpid(id, &status, WNOHANG) == id {
            let signal = status & 0x7F
            collectedExit = signal == 0 ? .code(status >> 8 & 0xFF) : .signal(signal)
        }
        return collectedExit
    }

    /// All of the log file so far.
    package var output: String {
        String(decoding: FileManager.default.contents(atPath: logFile) ?? Data(), as: UTF8.self)
    }

    /// Does nothing once the child has ended, since its id may then be another process's.
    package func send(_ signal: Signal) {
        if exit == nil { kill(id, signal.number) }
    }

    /// Kills a child that outlasts `timeout`, and throws.
    @discardableResult
    package func waitForExit(within timeout: Duration = Wait.patience) async throws(ToolError) -> Exit {
        defer { send(.kill) }
        try await Wait.until("\(program) ends", within: timeout) { exit != nil }
        return exit ?? .signal(SIGKILL)
    }

    private static func spawn(_ command: [String], variables: [String], logFile: String) throws(ToolError) -> pid_t {
        var actions = posix_spawn_file_actions_t()
        posix_spawn_file_actions_init(&actions)
        defer { posix_spawn_file_actions_destroy(&actions) }
        posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0)
        posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, logFile, O_WRONLY | O_CREAT | O_APPEND, 0o600)
        posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO)
        // libcurl's sockets survive an exec, and a copy in the child would keep their connections open.
        for descriptor in ProcFiles.descriptors(of: getpid()) where descriptor > STDERR_FILENO {
            posix_spawn_file_actions_addclose(&actions, descriptor)
        }

        var attributes = posix_spawnattr_t()
        posix_spawnattr_init(&attributes)
        defer { posix_spawnattr_destroy(&attributes) }
        var signals = sigset_t()
        sigemptyset(&signals)
        posix_spawnattr_setsigmask(&attributes, &signals)
        sigfillset(&signals)
        posix_spawnattr_setsigdefault(&attributes, &signals)
        posix_spawnattr_setflags(&attributes, Int16(POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF))

        let arguments = command.map { strdup($0) }
        let environment = variables.map { strdup($0) }
        defer { for text in arguments + environment { free(text) } }
        var id: pid_t = 0
        let code = posix_spawnp(&id, command[0], &actions, &attributes, arguments + [nil], environment + [nil])
        guard code == 0 else { throw ToolError(cannot: "run \(command[0]) with its output in \(logFile)", code: code) }
        return id
    }
}
