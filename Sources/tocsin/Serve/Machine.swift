import Glibc

/// What a node needs to know and ask of the operating system.
enum Machine {
    static func prepareToServe() {
        // A limit on file sizes is then a failed write, like a full disk, rather than the end of the process.
        signal(SIGXFSZ, SIG_IGN)
    }

    /// Each stream is a descriptor, and the usual soft limit is about a thousand. Returns the new limit.
    @discardableResult
    static func raiseFileLimit() -> Int {
        var limit = rlimit()
        let resource = __rlimit_resource_t(RLIMIT_NOFILE.rawValue)
        guard getrlimit(resource, &limit) == 0 else { return .max }
        let before = limit.rlim_cur
        limit.rlim_cur = limit.rlim_max
        return Int(clamping: setrlimit(resource, &limit) == 0 ? limit.rlim_cur : before)
    }

    /// The machine's name, up to its first dot.
    static var hostName: String {
        var buffer = [CChar](repeating: 0, count: 256)
        gethostname(&buffer, buffer.count - 1)
        return String(
            decoding: buffer.map(UInt8.init(bitPattern:)).prefix { $0 != 0 && $0 != UInt8(ascii: ".") }, as: UTF8.self)
    }

    /// Starts this program afresh in the same process. It returns only if that fails.
    static func restartProcess() -> CommandError {
        execv("/proc/self/exe", CommandLine.unsafeArgv)
        return CommandError("cannot restart: \(String(cString: strerror(errno))). Start the node again.")
    }
}
