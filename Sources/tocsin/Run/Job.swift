import Glibc
import TocsinEventLoop
import TocsinMonitoring

/// A command that runs with this process's input and environment, and whose output passes through this process.
@CoreActor
final class Job {
    private static let forwardedSignals = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2]

    private var id: pid_t = 0
    private var spawnError: (code: Int32, text: String)?
    /// The ends that this process reads, for standard output and standard error.
    private var pipes: [Int32] = []
    private var watchers: [SignalWatcher] = []

    init(_ command: [String]) {
        // What the caller ignores, as nohup does, the job ignores too.
        watchers = Self.forwardedSignals.filter { !Self.isIgnored($0) }.map { number in
            SignalWatcher(loop: CoreActor.loop, signal: number) { self.forward(number) }
        }
        let code = spawn(command)
        if code != 0 {
            spawnError = (code, "tocsin: cannot run \(command[0]): \(String(cString: strerror(code)))".printable + "\n")
        }
    }

    /// The status as a shell gives it, and the end of the output.
    func finish() async -> (status: Int32, output: [UInt8]) {
        defer { for watcher in watchers { watcher.close() } }
        if let (code, text) = spawnError {
            Terminal.errors.write(text)
            return (code == ENOENT ? 127 : 126, Array(text.utf8))
        }
        let worker = WorkerThread(name: "tocsin-job")
        defer { worker.stop() }
        let output = (try? await worker.run { [id, pipes] in Self.relay(pipes, untilEndOf: id) }) ?? []
        // Only now is the job's id given up, so no signal is ever forwarded to another process.
        var status: Int32 = 0
        waitpid(id, &status, 0)
        return (status & 0x7F == 0 ? status >> 8 & 0xFF : 128 + status & 0x7F, output)
    }

    private func forward(_ number: Int32) {
        // A terminal sends these to its whole foreground group, and so to the job as well.
        let isFromTerminal = [SIGINT, SIGQUIT].contains(number) && (0...2).contains { tcgetpgrp($0) == getpgrp() }
        if id > 0, !isFromTerminal { kill(id, number) }
    }

    private func spawn(_ command: [String]) -> Int32 {
        var actions = posix_spawn_file_actions_t()
        posix_spawn_file_actions_init(&actions)
        var attributes = posix_spawnattr_t()
        posix_spawnattr_init(&attributes)
        let arguments = command.map { strdup($0) }
        var writeEnds: [Int32] = []
        defer {
            posix_spawn_file_actions_destroy(&actions)
            posix_spawnattr_destroy(&attributes)
            for text in arguments { free(text) }
            for end in writeEnds { close(end) }
        }
        for target in [STDOUT_FILENO, STDERR_FILENO] {
            var ends: [Int32] = [0, 0]
            guard pipe(&ends) == 0 else { return errno }
            for end in ends { _ = fcntl(end, F_SETFD, FD_CLOEXEC) }
            pipes.append(ends[0])
            writeEnds.append(ends[1])
            posix_spawn_file_actions_adddup2(&actions, ends[1], target)
        }
        var signals = sigset_t()
        sigemptyset(&signals)
        posix_spawnattr_setsigmask(&attributes, &signals)
        // This process ignores SIGPIPE, which the job would inherit. With SIGCHLD ignored there would be no status.
        sigaddset(&signals, SIGPIPE)
        signal(SIGCHLD, SIG_DFL)
        posix_spawnattr_setsigdefault(&attributes, &signals)
        posix_spawnattr_setflags(&attributes, Int16(POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF))
        return posix_spawnp(&id, command[0], &actions, &attributes, arguments + [nil], environ)
    }

    /// Copies until the job has ended and what it wrote is read. A daemon that it left holding a pipe is not waited for.
    private nonisolated static func relay(_ pipes: [Int32], untilEndOf id: pid_t) -> [UInt8] {
        var waits = pipes.map { pollfd(fd: $0, events: Int16(POLLIN), revents: 0) }
        // One read empties a pipe of the greatest size that a job may ask for.
        var buffer = [UInt8](repeating: 0, count: 1 << 20)
        var tail: [UInt8] = []
        while true {
            let hasEnded = hasEnded(id, waiting: waits.allSatisfy { $0.fd < 0 })
            poll(&waits, nfds_t(waits.count), hasEnded ? 0 : 50)
            for (index, terminal) in [Terminal.output, .errors].enumerated() where waits[index].revents != 0 {
                let count = read(waits[index].fd, &buffer, buffer.count)
                let bytes = buffer[..<max(count, 0)]
                tail = Array((tail + bytes.suffix(Ping.outputByteLimit)).suffix(Ping.outputByteLimit))
                // When the reader has gone, closing the pipe tells the job as it would have been told.
                let isRead = terminal.write(bytes) || errno != EPIPE
                guard count == 0 || !isRead else { continue }
                close(waits[index].fd)
                waits[index].fd = -1
            }
            if hasEnded { return tail }
        }
    }

    /// It leaves the status to be collected.
    private nonisolated static func hasEnded(_ id: pid_t, waiting: Bool) -> Bool {
        var information = siginfo_t()
        let result = waitid(P_PID, id_t(id), &information, WEXITED | WNOWAIT | (waiting ? 0 : WNOHANG))
        return result == 0 ? information.si_signo != 0 : errno != EINTR
    }

    private static func isIgnored(_ number: Int32) -> Bool {
        var action = sigaction()
        sigaction(number, nil, &action)
        return unsafeBitCast(action.__sigaction_handler.sa_handler, to: Int.self)
            == unsafeBitCast(SIG_IGN, to: Int.self)
    }
}
