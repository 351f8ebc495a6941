import Glibc

/// Standard output and standard error, unbuffered.
enum Terminal: Int32 {
    case output = 1
    case errors = 2

    /// Text that cannot be written is dropped: a closed pipe or a full disk must not stop a node.
    func write(_ text: String) {
        var bytes = Array(text.utf8)[...]
        while !bytes.isEmpty {
            let count = Glibc.write(rawValue, Array(bytes), bytes.count)
            guard count >= 0 || errno == EINTR else { return }
            bytes = bytes.dropFirst(max(count, 0))
        }
    }
}
