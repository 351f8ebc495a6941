import Glibc

/// What a node needs to know and ask of the operating system.
enum Machine {
    static func prepareToServe() {
        // Each stream is a descriptor, and the usual soft limit is about a thousand.
        var limit = rlimit()
        let resource = __rlimit_resource_t(RLIMIT_NOFILE.rawValue)
        if getrlimit(resource, &limit) == 0 {
            limit.rlim_cur = limit.rlim_max
            setrlimit(resource, &limit)
        }
        // A limit on file sizes is then a failed write, like a full disk, rather than the end of the process.
        signal(SIGXFSZ, SIG_IGN)
    }

    /// Up to its first dot.
    static var hostName: String {
        var buffer = [CChar](repeating: 0, count: 256)
        gethostname(&buffer, buffer.count - 1)
        return String(text(in: buffer).prefix { $0 != "." })
    }

    /// The first IPv4 address of an interface that is up and is not the loopback.
    static var networkAddress: String? {
        var list: UnsafeMutablePointer<ifaddrs>?
        guard getifaddrs(&list) == 0, let first = list else { return nil }
        defer { freeifaddrs(list) }
        for interface in sequence(first: first, next: \.pointee.ifa_next).map(\.pointee) {
            guard let address = interface.ifa_addr, address.pointee.sa_family == AF_INET,
                Int(interface.ifa_flags) & (IFF_UP | IFF_LOOPBACK) == IFF_UP
            else { continue }
            var buffer = [CChar](repeating: 0, count: 64)
            let length = socklen_t(MemoryLayout<sockaddr_in>.size)
            if getnameinfo(address, length, &buffer, socklen_t(buffer.count), nil, 0, NI_NUMERICHOST) == 0 {
                return text(in: buffer)
            }
        }
        return nil
    }

    /// Starts this program afresh in the same process. It returns only if that fails.
    static func restartProcess() -> CommandError {
        execv("/proc/self/exe", CommandLine.unsafeArgv)
        return CommandError("cannot restart: \(String(cString: strerror(errno))). Start the node again.")
    }

    private static func text(in buffer: [CChar]) -> String {
        String(decoding: buffer.prefix { $0 != 0 }.map(UInt8.init(bitPattern:)), as: UTF8.self)
    }
}
