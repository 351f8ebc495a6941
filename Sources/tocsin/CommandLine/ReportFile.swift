import Foundation

/// The file that `--html` names.
struct ReportFile {
    private let path: String

    /// Throws now for a file that could not be written after the run.
    init(_ path: String) throws {
        guard !path.hasPrefix("--") else { throw CommandError.usage("--html needs the name of a file.") }
        guard access(path + "/", F_OK) != 0 else { throw CommandError("\(path) is a folder. --html takes a file.") }
        let exists = access(path, F_OK) == 0
        guard access(exists ? path : URL(filePath: path).deletingLastPathComponent().path, W_OK) == 0 else {
            throw CommandError("cannot write \(path): \(String(cString: strerror(errno))).")
        }
        self.path = path
    }

    func write(_ html: String) throws {
        do {
            try Data(html.utf8).write(to: URL(filePath: path))
        } catch {
            throw CommandError("cannot write \(path): \(error)")
        }
    }
}
