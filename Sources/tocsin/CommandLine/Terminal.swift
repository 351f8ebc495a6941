import Glibc

/// Standard output and standard error, unbuffered.
enum Terminal: Int32 {
    case output = 1
    case errors = 2

    var isInteractive: Bool { isatty(rawValue) == 1 }

    /// Text that cannot be written is dropped: a closed pipe or a full disk must not stop a node.
    func write(_ text: String) { _ = write(Array(text.utf8)[...], waits: false) }

    /// `waits` is for a descriptor that another process has made non-blocking. After a failure, `errno` has the cause.
    func write(_ bytes: ArraySlice<UInt8>, waits: Bool = true) -> Bool { Self.write(bytes, to: rawValue, waits: waits) }

    /// For results that must not be lost. Returns false when the reader has gone, as `head` does.
    static func print(_ text: String) throws(CommandError) -> Bool {
        guard !output.write(Array(text.utf8)[...]) else { return true }
        guard errno == EPIPE else { throw CommandError("cannot write the output: \(String(cString: strerror(errno)))") }
        return false
    }

    static func write(_ bytes: ArraySlice<UInt8>, to descriptor: Int32, waits: Bool = true) -> Bool {
        var rest = bytes
        while !rest.isEmpty {
            let count = rest.withUnsafeBytes { Glibc.write(descriptor, $0.baseAddress, $0.count) }
            if count < 0, errno == EAGAIN, waits {
                var wait = pollfd(fd: descriptor, events: Int16(POLLOUT), revents: 0)
                poll(&wait, 1, -1)
                continue
            }
            guard count >= 0 || errno == EINTR else { return false }
            rest = rest.dropFirst(max(count, 0))
        }
        return true
    }
}
