import Glibc
import TocsinEventLoop

/// A command that runs with this process's input and environment, and whose output passes through this process.
@CoreActor
final class Job {
    private struct OutputPipe {
        /// The end that this process reads, or -1 once it is closed.
        var readEnd: Int32
        let terminal: Terminal
    }

    private static let forwardedSignals = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2]

    private var id: pid_t = 0
    private var spawnError: (code: Int32, text: String)?
    private var pipes: [OutputPipe] = []
    private var watchers: [SignalWatcher] = []

    /// The command is this process's last arguments, taken as bytes, since a file's name need not be UTF-8.
    init(argumentCount: Int) {
        // What the caller ignores, as nohup does, the job ignores too.
        watchers = Self.forwardedSignals.filter { !Self.isIgnored($0) }.map { number in
            SignalWatcher(loop: CoreActor.loop, signal: number) { self.forward(number) }
        }
        let command = (0..<Int(CommandLine.argc)).suffix(argumentCount).compactMap { index in
            CommandLine.unsafeArgv[index].map { Array(UnsafeBufferPointer(start: $0, count: strlen($0) + 1)) }
        }
        let code = start(command)
        if code != 0 {
            let name = CommandLine.arguments.suffix(argumentCount).first ?? ""
            spawnError = (code, "tocsin: cannot run \(name): \(String(cString: strerror(code)))".printable + "\n")
        }
    }

    /// The status as a shell gives it, and the end of the output. A job whose output was lost has failed.
    func finish() async -> (status: Int32, output: [UInt8]) {
        defer { for watcher in watchers { watcher.close() } }
        if let (code, text) = spawnError {
            Terminal.errors.write(text)
            return (code == ENOENT ? 127 : 126, Array(text.utf8))
        }
        let worker = WorkerThread(name: "tocsin-job")
        defer { worker.stop() }
        let relayed = try? await worker.run { [id, pipes] in Self.relay(pipes, untilEndOf: id) }
        // Only now is the job's id given up, so no signal is ever forwarded to another process.
        var raw: Int32 = 0
        waitpid(id, &raw, 0)
        let status = raw & 0x7F == 0 ? raw >> 8 & 0xFF : 128 + raw & 0x7F
        guard let code = relayed?.writeError else { return (status, relayed?.tail ?? []) }
        let complaint = "tocsin: cannot write the job's output: \(String(cString: strerror(code)))\n"
        Terminal.errors.write(complaint)
        return (max(status, 1), (relayed?.tail ?? []) + complaint.utf8)
    }

    private func forward(_ number: Int32) {
        // A terminal sends these to its whole foreground group, and so to the job as well.
        let isFromTerminal = [SIGINT, SIGQUIT].contains(number) && (0...2).contains { tcgetpgrp($0) == getpgrp() }
        if id > 0, !isFromTerminal { kill(id, number) }
    }

    private func start(_ command: [[CChar]]) -> Int32 {
        var output = stat()
        var errors = stat()
        // One pipe for one file keeps the two streams in order.
        let isOneFile =
            fstat(1, &output) == 0 && fstat(2, &errors) == 0
            && (output.st_dev, output.st_ino) == (errors.st_dev, errors.st_ino)
        var writeEnds: [Int32] = []
        defer { for end in writeEnds { close(end) } }
        for terminal in isOneFile ? [Terminal.output] : [.output, .errors] {
            var ends: [Int32] = [0, 0]
            guard pipe(&ends) == 0 else { return errno }
            for end in ends { _ = fcntl(end, F_SETFD, FD_CLOEXEC) }
            pipes.append(OutputPipe(readEnd: ends[0], terminal: terminal))
            writeEnds.append(ends[1])
        }
        return Spawn.start(command, descriptors: [1: writeEnds[0], 2: writeEnds[writeEnds.count - 1]], id: &id)
    }

    /// Copies until the job has ended and what it wrote is read. What it left running goes on writing through `cat`.
    private nonisolated static func relay(_ given: [OutputPipe], untilEndOf id: pid_t) -> (
        tail: [UInt8], writeError: Int32?
    ) {
        // One read empties a pipe of the greatest size that a job may ask for.
        var buffer = [UInt8](repeating: 0, count: 1 << 20)
        var pipes = given
        var tail = OutputTail(streamCount: pipes.count)
        var writeError: Int32?
        var isOver = false
        func waits(milliseconds: Int32) -> [pollfd] {
            var waits = pipes.map { pollfd(fd: $0.readEnd, events: Int16(POLLIN), revents: 0) }
            poll(&waits, nfds_t(waits.count), milliseconds)
            return waits
        }
        while !isOver {
            isOver = hasEnded(id, waiting: pipes.allSatisfy { $0.readEnd < 0 })
            for (index, wait) in waits(milliseconds: isOver ? 0 : 50).enumerated() where wait.revents != 0 {
                let count = read(wait.fd, &buffer, buffer.count)
                let bytes = buffer[..<max(count, 0)]
                tail.add(bytes, toStream: index)
                let isWritten = pipes[index].terminal.write(bytes)
                if !isWritten, errno != EPIPE { writeError = errno }
                // Closing the pipe tells the job that its output goes nowhere.
                guard count == 0 || !isWritten else { continue }
                close(wait.fd)
                pipes[index].readEnd = -1
            }
        }
        for (output, wait) in zip(pipes, waits(milliseconds: 0)) where wait.fd >= 0 && wait.revents != POLLHUP {
            var helper: pid_t = 0
            _ = Spawn.start(
                [Array("cat".utf8CString)], descriptors: [0: output.readEnd, 1: output.terminal.rawValue], id: &helper)
        }
        return (tail.bytes, writeError)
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
